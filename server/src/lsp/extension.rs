//! The parameters of the `torchmedic/` messages, which `docs/protocol.md` describes.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;

pub(super) const SYNC: &str = "torchmedic.sync";
pub(super) const CANCEL_SYNC: &str = "torchmedic.cancelSync";
pub(super) const CLEAR: &str = "torchmedic.clear";
pub(super) const OPEN_THREAD: &str = "torchmedic.openThread";
pub(super) const SHOW_ANSWER: &str = "torchmedic.showAnswer";
pub(super) const DISMISS: &str = "torchmedic.dismiss";
pub(super) const MUTE: &str = "torchmedic.mute";
pub(super) const RESTORE: &str = "torchmedic.restore";
pub(super) const APPLY_EDIT: &str = "torchmedic.applyEdit";
pub(super) const COMMANDS: &[&str] =
    &[SYNC, CANCEL_SYNC, CLEAR, OPEN_THREAD, SHOW_ANSWER, DISMISS, MUTE, RESTORE, APPLY_EDIT];

#[derive(Deserialize)]
pub(super) struct StreamStart {
    pub(super) id: String,
    pub(super) command: Option<String>,
    pub(super) cwd: Option<PathBuf>,
    pub(super) cell: Option<Url>,
}

#[derive(Deserialize)]
pub(super) struct StreamAppend {
    pub(super) id: String,
    pub(super) text: Option<String>,
    pub(super) tail: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct StreamId {
    pub(super) id: String,
}

#[derive(Deserialize)]
pub(super) struct OpenFiles {
    pub(super) uris: Vec<Url>,
}

#[derive(Deserialize)]
pub(super) struct Notebook {
    pub(super) uri: Url,
    pub(super) cells: Vec<Url>,
}

#[derive(Deserialize)]
pub(super) struct Explain {
    pub(super) text: Option<String>,
    pub(super) card: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Doctor {
    pub(super) environment: Option<PathBuf>,
    pub(super) project: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(super) struct Search {
    pub(super) query: String,
}

pub(super) enum StreamFindings {}

impl Notification for StreamFindings {
    type Params = Value;
    const METHOD: &str = "torchmedic/streamFindings";
}

pub(super) enum ShowThread {}

impl Notification for ShowThread {
    type Params = Value;
    const METHOD: &str = "torchmedic/showThread";
}

pub(super) enum Status {}

impl Notification for Status {
    type Params = Value;
    const METHOD: &str = "torchmedic/status";
}
