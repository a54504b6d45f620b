//! What the light bulb offers.

use std::collections::HashMap;

use serde_json::{Value, json};
use tower_lsp::lsp_types::*;

use super::extension;
use super::to_proto::{self, Translator};
use crate::workspace::{Annotation, Fix};

/// The fixes first, and the ways to be rid of it last.
pub(super) fn actions(annotation: &Annotation, translator: &Translator) -> Vec<CodeActionOrCommand> {
    let diagnostic = annotation.as_it_stands();
    let mut actions: Vec<CodeAction> =
        diagnostic.fixes.iter().filter_map(|fix| edit(fix, translator)).collect();
    let threads: Vec<String> = diagnostic.offered_threads().iter().map(ToString::to_string).collect();
    if !threads.is_empty() {
        actions.push(command("Show the forum's answer", extension::SHOW_ANSWER, json!(threads)));
    }
    if let Some(address) = to_proto::best_link(&diagnostic) {
        let title = if address.path().contains("/search") {
            "Search the forum"
        } else {
            "Open the thread in a browser"
        };
        actions.push(command(title, extension::OPEN_THREAD, json!(address)));
    }
    actions.extend(annotation.silencer.iter().filter_map(|silencer| edit(silencer, translator)));
    if let Some(id) = annotation.occurrence {
        actions.push(command("Dismiss this finding", extension::DISMISS, json!(id)));
    }
    if let Some(card) = diagnostic.card() {
        actions.push(command(&format!("Mute {} in this project", card.id), extension::MUTE, json!(card.id)));
    }

    if !translator.abilities.code_action_literals {
        return actions.into_iter().filter_map(|action| bare_command(action, translator)).collect();
    }
    let diagnostics = Some(vec![translator.diagnostic(annotation)]);
    let complete = |action| CodeAction {
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: diagnostics.clone(),
        ..action
    };
    actions.into_iter().map(complete).map(CodeActionOrCommand::CodeAction).collect()
}

fn edit(fix: &Fix, translator: &Translator) -> Option<CodeAction> {
    let mut changes: HashMap<Url, Vec<TextEdit>> = HashMap::new();
    for edit in &fix.edits {
        let text_edit = TextEdit::new(to_proto::range(edit.range), edit.text.clone());
        changes.entry(translator.addresses.of(&edit.file)?).or_default().push(text_edit);
    }
    Some(CodeAction {
        title: fix.title.clone(),
        edit: Some(WorkspaceEdit::new(changes)),
        is_preferred: translator.abilities.preferred_actions.then_some(fix.is_safe),
        ..CodeAction::default()
    })
}

fn command(title: &str, name: &str, argument: Value) -> CodeAction {
    let command = Command::new(title.to_owned(), name.to_owned(), Some(vec![argument]));
    CodeAction { title: title.to_owned(), command: Some(command), ..CodeAction::default() }
}

/// For a client that takes only commands, an edit goes by way of the server.
fn bare_command(action: CodeAction, translator: &Translator) -> Option<CodeActionOrCommand> {
    let action = match &action.edit {
        Some(edit) if translator.abilities.apply_edit => {
            command(&action.title, extension::APPLY_EDIT, json!(edit))
        }
        _ => action,
    };
    action.command.map(CodeActionOrCommand::Command)
}
