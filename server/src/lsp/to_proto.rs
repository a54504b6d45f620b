//! The server's own values, as the client takes them.

use std::sync::Arc;

use serde_json::{Value, json};
use tower_lsp::lsp_types::*;

use super::annotation::Annotation;
use super::extension;
use super::from_proto::Abilities;
use crate::base::markdown;
use crate::cards::Severity;
use crate::render::Finding;

pub(super) const BETWEEN_CARDS: &str = "\n\n---\n\n";
const SOURCE: &str = "torchmedic";

pub(super) fn introduction() -> InitializeResult {
    let commands = [extension::SYNC, extension::CANCEL_SYNC, extension::CLEAR, extension::OPEN_THREAD];
    let folders = WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };
    let capabilities = ServerCapabilities {
        position_encoding: Some(PositionEncodingKind::UTF16),
        text_document_sync: Some(TextDocumentSyncKind::INCREMENTAL.into()),
        hover_provider: Some(true.into()),
        code_action_provider: Some(true.into()),
        document_symbol_provider: Some(OneOf::Left(true)),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: commands.map(String::from).into(),
            work_done_progress_options: WorkDoneProgressOptions { work_done_progress: Some(true) },
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        experimental: Some(json!({ "torchmedic": { "version": 1 } })),
        ..ServerCapabilities::default()
    };
    let server = ServerInfo { name: SOURCE.to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
    InitializeResult { capabilities, server_info: Some(server) }
}

pub(super) fn diagnostic(Annotation { finding, range, related, .. }: &Annotation) -> Diagnostic {
    let related =
        related.iter().cloned().map(|(location, message)| DiagnosticRelatedInformation { location, message });
    Diagnostic {
        range: *range,
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Hint => DiagnosticSeverity::HINT,
        }),
        code: finding.card.clone().map(NumberOrString::String),
        code_description: finding.card.as_ref().and(thread(finding)).map(|href| CodeDescription { href }),
        source: Some(SOURCE.to_owned()),
        message: finding.message.clone(),
        related_information: Some(related.collect::<Vec<_>>()).filter(|related| !related.is_empty()),
        ..Diagnostic::default()
    }
}

/// The finding's card, ready to show.
pub(super) fn card(annotation: &Annotation) -> String {
    let seen_in = annotation.seen_in.as_ref().map(|place| markdown::code_span(&markdown::clipped(place, 80)));
    annotation.finding.advice.clone()
        + &seen_in.map(|place| format!("\n\nSeen in {place}.")).unwrap_or_default()
}

pub(super) fn hover(cards: &[String], abilities: Abilities) -> Option<Hover> {
    let value = Some(cards.join(BETWEEN_CARDS)).filter(|value| !value.is_empty())?;
    let content = match abilities.markdown {
        true => MarkupContent { kind: MarkupKind::Markdown, value },
        false => MarkupContent { kind: MarkupKind::PlainText, value: markdown::to_plain_text(&value) },
    };
    Some(Hover { contents: HoverContents::Markup(content), range: None })
}

/// Its quick fix, and the way to its thread, of the kinds that were asked for.
pub(super) fn code_actions(
    annotation: &Annotation,
    only: Option<&[CodeActionKind]>,
) -> Vec<CodeActionOrCommand> {
    if only.is_some_and(|only| !only.contains(&CodeActionKind::QUICKFIX)) {
        return Vec::new();
    }
    let action = |title: String| CodeAction {
        title,
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: Some(vec![diagnostic(annotation)]),
        ..CodeAction::default()
    };
    let fix = annotation.fix.clone();
    let fix =
        fix.map(|(title, edit)| CodeAction { edit: Some(edit), is_preferred: Some(true), ..action(title) });
    let open = thread(&annotation.finding).map(|address| {
        let title = if address.path().contains("/t/") { "Open the forum thread" } else { "Search the forum" };
        let command =
            Command::new(title.to_owned(), extension::OPEN_THREAD.to_owned(), Some(vec![json!(address)]));
        CodeAction { command: Some(command), ..action(title.to_owned()) }
    });
    fix.into_iter().chain(open).map(CodeActionOrCommand::CodeAction).collect()
}

#[expect(deprecated, reason = "the field `deprecated` has to be given")]
pub(super) fn symbols(
    uri: &Url,
    annotations: &[Arc<Annotation>],
    abilities: Abilities,
) -> DocumentSymbolResponse {
    let (kind, tags, deprecated) = (SymbolKind::EVENT, || None, None);
    let name = |finding: &Finding| markdown::clipped(&finding.message, 120);
    let nested = annotations.iter().map(|annotation| {
        let own = annotation.range;
        let whole =
            annotation.extents.iter().find(|extent| extent.start <= own.start && own.end <= extent.end);
        DocumentSymbol {
            name: name(&annotation.finding),
            detail: annotation.finding.title.clone(),
            range: whole.copied().unwrap_or(own),
            selection_range: own,
            children: None,
            kind,
            tags: tags(),
            deprecated,
        }
    });
    let flat = |symbol: DocumentSymbol| {
        let location = Location::new(uri.clone(), symbol.selection_range);
        SymbolInformation {
            name: symbol.name,
            location,
            container_name: None,
            kind,
            tags: tags(),
            deprecated,
        }
    };
    match abilities.nested_symbols {
        true => DocumentSymbolResponse::Nested(nested.collect()),
        false => DocumentSymbolResponse::Flat(nested.map(flat).collect()),
    }
}

/// A finding of the protocol extension.
pub(super) fn finding(annotation: &Annotation, location: Option<Location>) -> Value {
    let mut finding = json!(annotation.finding);
    finding["range"] = json!(annotation.range);
    finding["extents"] = json!(annotation.extents);
    finding["location"] = json!(location);
    finding
}

fn thread(finding: &Finding) -> Option<Url> {
    finding.links.first()?.url.parse().ok()
}
