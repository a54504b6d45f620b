//! What the client sends, as the workspace's own values.

use std::path::PathBuf;

use serde_json::{Map, Value};
use tower_lsp::lsp_types::{
    InitializeParams, Position, Range, TextDocumentContentChangeEvent, TextDocumentItem, TraceValue,
    WorkspaceFolder,
};
use tracing::level_filters::LevelFilter;

use super::addresses;
use crate::workspace::{BufferEdit, FileKey, LineEnds, NewBuffer, Point, TextRange};

/// What the client can do, resolved once.
#[derive(Clone, Copy)]
pub(super) struct Abilities {
    pub(super) markdown: bool,
    pub(super) nested_symbols: bool,
    pub(super) related_information: bool,
    pub(super) code_descriptions: bool,
    /// Without them, an action is a bare command.
    pub(super) code_action_literals: bool,
    pub(super) preferred_actions: bool,
    pub(super) apply_edit: bool,
    pub(super) configuration: bool,
    pub(super) show_document: bool,
    /// It shows a message with buttons, and without taking the keyboard.
    pub(super) message_buttons: bool,
    pub(super) progress: bool,
    /// It takes the notifications of the protocol extension.
    pub(super) notifications: bool,
    /// It lists diagnostics, so a failure that marks a source line should be only a hint in an unopened log.
    pub(super) counts_once: bool,
    /// It takes `torchmedic/showThread`. Any other client is given a thread as a file.
    pub(super) shows_threads: bool,
    pub(super) line_ends: LineEnds,
}

pub(super) fn abilities(params: &InitializeParams) -> Abilities {
    let capabilities = serde_json::to_value(&params.capabilities).unwrap_or_default();
    let declared = |pointer: &str| capabilities.pointer(pointer).filter(|value| !value.is_null());
    let has = |pointer: &str| declared(pointer).is_some_and(|value| *value != false);
    let option = |key: &str| params.initialization_options.as_ref()?["client"][key].as_bool();
    let is_neovim = params.client_info.as_ref().is_some_and(|client| client.name == "Neovim");
    let bare_return_ends_line = option("bare_return_ends_line").unwrap_or(!is_neovim);
    Abilities {
        markdown: declared("/textDocument/hover/contentFormat/0").is_none_or(|first| first == "markdown"),
        nested_symbols: has("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
        related_information: has("/textDocument/publishDiagnostics/relatedInformation"),
        code_descriptions: has("/textDocument/publishDiagnostics/codeDescriptionSupport"),
        code_action_literals: has("/textDocument/codeAction/codeActionLiteralSupport"),
        preferred_actions: has("/textDocument/codeAction/isPreferredSupport"),
        apply_edit: has("/workspace/applyEdit"),
        configuration: has("/workspace/configuration"),
        show_document: has("/window/showDocument/support"),
        message_buttons: has("/window/showMessage") && !is_neovim,
        progress: has("/window/workDoneProgress"),
        notifications: option("notifications").unwrap_or(false),
        counts_once: option("counts_once").unwrap_or(false),
        shows_threads: option("shows_threads").unwrap_or(false),
        line_ends: if bare_return_ends_line { LineEnds::FeedOrReturn } else { LineEnds::Feed },
    }
}

pub(super) fn roots(params: &InitializeParams) -> Vec<PathBuf> {
    match &params.workspace_folders {
        Some(folders) if !folders.is_empty() => folder_paths(folders),
        #[expect(deprecated, reason = "older clients send nothing else")]
        _ => {
            let plain = params.root_path.as_ref().map(PathBuf::from).filter(|root| root.is_absolute());
            params.root_uri.as_ref().map_or(plain, addresses::path).into_iter().collect()
        }
    }
}

pub(super) fn folder_paths(folders: &[WorkspaceFolder]) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| addresses::path(&folder.uri)).collect()
}

/// `None` if these settings say nothing about ours. Lua sends an empty table as an array.
pub(super) fn settings(all: &Value) -> Option<Map<String, Value>> {
    all.get("torchmedic").map(|ours| ours.as_object().cloned().unwrap_or_default())
}

pub(super) fn trace_level(trace: TraceValue) -> LevelFilter {
    match trace {
        TraceValue::Off => LevelFilter::OFF,
        TraceValue::Messages => LevelFilter::INFO,
        TraceValue::Verbose => LevelFilter::DEBUG,
    }
}

pub(super) fn buffer(file: FileKey, item: TextDocumentItem) -> NewBuffer {
    let name = match file.path() {
        Some(path) => Some(path.to_owned()),
        None if item.uri.scheme() == "untitled" && !item.uri.path().ends_with(".py") => None,
        None => Some(item.uri.path().into()),
    };
    NewBuffer { file, name, language: item.language_id, version: item.version, text: item.text }
}

pub(super) fn edit(change: TextDocumentContentChangeEvent) -> BufferEdit {
    BufferEdit { range: change.range.map(range), text: change.text }
}

pub(super) fn range(Range { start, end }: Range) -> TextRange {
    TextRange { start: point(start), end: point(end) }
}

pub(super) fn point(Position { line, character }: Position) -> Point {
    Point { line, character }
}
