//! The workspace's own values, as the client takes them.

use serde_json::{Value, json};
use tower_lsp::lsp_types::*;

use super::addresses::Addresses;
use super::extension;
use super::from_proto::Abilities;
use crate::render::{self, Finding, markdown};
use crate::workspace::{self, Annotation, Echo, Point, Severity, TextRange};

pub(super) const BETWEEN_CARDS: &str = "\n\n---\n\n";
const SOURCE: &str = "torchmedic";
/// Editors put related information above the card, so more would push the fix out of sight.
const RELATED_SHOWN: usize = 3;
const MAX_RELATED_CHARACTERS: usize = 110;

#[derive(Clone)]
pub(super) struct Translator {
    pub(super) abilities: Abilities,
    pub(super) addresses: Addresses,
}

pub(super) fn introduction() -> InitializeResult {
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
            commands: extension::COMMANDS.iter().map(|&command| command.to_owned()).collect(),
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

impl Translator {
    pub(super) fn diagnostic(&self, annotation: &Annotation) -> Diagnostic {
        let found = annotation.as_it_stands();
        let is_counted_elsewhere = match annotation.echoes {
            Some(Echo::LaterLog) => true,
            Some(Echo::Mark) => self.abilities.counts_once,
            None => false,
        };
        let mut diagnostic = Diagnostic {
            range: range(annotation.range),
            severity: Some(if is_counted_elsewhere {
                DiagnosticSeverity::HINT
            } else {
                severity(found.severity)
            }),
            code: found.card().map(|card| NumberOrString::String(card.id.clone())),
            source: Some(SOURCE.to_owned()),
            message: render::editor::message(annotation),
            ..Diagnostic::default()
        };
        if self.abilities.code_descriptions && found.card().is_some() {
            diagnostic.code_description = best_link(&found).map(|href| CodeDescription { href });
        }
        if self.abilities.related_information {
            let related = self.related(annotation);
            diagnostic.related_information = if related.is_empty() { None } else { Some(related) };
        }
        diagnostic
    }

    pub(super) fn hover(&self, cards: &[String]) -> Option<Hover> {
        if cards.is_empty() {
            return None;
        }
        let value = cards.join(BETWEEN_CARDS);
        let content = if self.abilities.markdown {
            MarkupContent { kind: MarkupKind::Markdown, value }
        } else {
            MarkupContent { kind: MarkupKind::PlainText, value: markdown::to_plain_text(&value) }
        };
        Some(Hover { contents: HoverContents::Markup(content), range: None })
    }

    #[expect(deprecated, reason = "the field `deprecated` has to be given")]
    pub(super) fn symbols(&self, uri: &Url, annotations: &[Annotation]) -> DocumentSymbolResponse {
        let nested = annotations.iter().map(symbol);
        if self.abilities.nested_symbols {
            return DocumentSymbolResponse::Nested(nested.collect());
        }
        let flat = nested.map(|symbol| SymbolInformation {
            name: symbol.name,
            location: Location::new(uri.clone(), symbol.selection_range),
            container_name: None,
            kind: symbol.kind,
            tags: None,
            deprecated: None,
        });
        DocumentSymbolResponse::Flat(flat.collect())
    }

    /// A finding of the protocol extension.
    pub(super) fn finding(&self, annotation: &Annotation) -> Value {
        let mut finding = json!(Finding::new(&annotation.as_it_stands()));
        finding["range"] = json!(annotation.range);
        finding["extents"] = json!(annotation.extents);
        finding["location"] = json!(annotation.marked_line.as_ref().and_then(|line| self.location(line)));
        finding["id"] = json!(annotation.occurrence);
        finding
    }

    pub(super) fn location(&self, location: &workspace::Location) -> Option<Location> {
        Some(Location::new(self.addresses.of(&location.file)?, range(location.range)))
    }

    fn related(&self, annotation: &Annotation) -> Vec<DiagnosticRelatedInformation> {
        let source = annotation.marked_line.iter().map(|line| (line, "The line in your code"));
        let others = annotation.related.iter().map(|(place, message)| (place, message.as_str()));
        let mut related = Vec::new();
        for (place, message) in source.chain(others).take(RELATED_SHOWN) {
            if let Some(location) = self.location(place) {
                let message = markdown::clipped(&markdown::printable(message), MAX_RELATED_CHARACTERS);
                related.push(DiagnosticRelatedInformation { location, message });
            }
        }
        related
    }
}

pub(super) fn range(TextRange { start, end }: TextRange) -> Range {
    let position = |Point { line, character }| Position { line, character };
    Range::new(position(start), position(end))
}

pub(super) fn best_link(diagnostic: &workspace::Diagnostic) -> Option<Url> {
    render::links(diagnostic).first()?.url.parse().ok()
}

fn severity(severity: Severity) -> DiagnosticSeverity {
    match severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Hint => DiagnosticSeverity::HINT,
    }
}

#[expect(deprecated, reason = "the field `deprecated` has to be given")]
fn symbol(annotation: &Annotation) -> DocumentSymbol {
    let own = annotation.range;
    let whole =
        annotation.extents.iter().find(|extent| extent.contains(own.start) && extent.contains(own.end));
    DocumentSymbol {
        name: markdown::clipped(&render::one_line(&annotation.diagnostic.message), 120),
        detail: annotation.diagnostic.card().map(|card| card.title.clone()),
        range: range(whole.copied().unwrap_or(own)),
        selection_range: range(own),
        children: None,
        kind: SymbolKind::EVENT,
        tags: None,
        deprecated: None,
    }
}
