//! A text that the client has open.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem, Url};

use super::annotation::Annotation;
use super::checkpoints::Checkpoints;
use super::from_proto;
use super::text::{self, LineEnds, Text};
use crate::base::pattern::pattern;
use crate::host::files;
use crate::host::watch::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Python,
    /// Markdown, or plain text that is no log.
    Prose,
    Log,
    Other,
}

pub(super) struct Document {
    /// As the client spells it.
    pub(super) uri: Url,
    pub(super) path: Option<PathBuf>,
    language: String,
    pub(super) kind: Kind,
    pub(super) version: i32,
    pub(super) text: Arc<Text>,
    pub(super) checkpoints: Checkpoints,
    pub(super) annotations: Vec<Arc<Annotation>>,
    /// Its annotations are out of date.
    pub(super) is_stale: bool,
}

impl Document {
    pub(super) fn new(item: TextDocumentItem, line_ends: LineEnds, scope: &Scope) -> Self {
        let mut document = Self {
            path: from_proto::path(&item.uri),
            uri: item.uri,
            language: item.language_id,
            kind: Kind::Other,
            version: item.version,
            text: Arc::new(Text::new(item.text, line_ends)),
            checkpoints: Checkpoints::default(),
            annotations: Vec::new(),
            is_stale: true,
        };
        document.classify(scope);
        document
    }

    pub(super) fn classify(&mut self, scope: &Scope) {
        let name = self.path.as_deref().unwrap_or(Path::new(self.uri.path()));
        let is = |language: &str, extension: &str| {
            self.language == language || name.extension().is_some_and(|own| own == extension)
        };
        let is_plain = is("plaintext", "txt") || ["text", "jsonl", ""].contains(&self.language.as_str());
        self.kind = if is("python", "py") {
            Kind::Python
        } else if is("markdown", "md") {
            Kind::Prose
        } else if self.language == "log" || is_log(name, scope) || (is_plain && self.is_output(name)) {
            Kind::Log
        } else if is_plain {
            Kind::Prose
        } else {
            Kind::Other
        };
    }

    pub(super) fn edit(&mut self, change: TextDocumentContentChangeEvent) {
        self.is_stale = true;
        let Some(range) = change.range else {
            self.checkpoints.forget_after(text::common_prefix(self.text.as_str(), &change.text));
            self.text = Arc::new(Text::new(change.text, self.text.line_ends()));
            return;
        };
        let (start, end) = (self.text.offset(range.start), self.text.offset(range.end));
        self.checkpoints.forget_after(start.min(end));
        Arc::make_mut(&mut self.text).replace(start.min(end)..start.max(end), &change.text);
    }

    /// Whether plain text is what a program printed, and not notes that mention an error.
    fn is_output(&self, name: &Path) -> bool {
        let names =
            pattern!(r"(?i)(?:^|[_.-])(?:out(?:put)?|err(?:ors?)?|log|traceback|crash|console)(?:$|[\d_.-])");
        let crash =
            pattern!(r"Traceback \(most recent call last\)|terminate called after throwing|NCCL WARN");
        self.uri.scheme() == "untitled"
            || name.file_name().is_some_and(|name| names.is_match(&name.to_string_lossy()))
            || crash.is_match(self.text.as_str())
    }
}

pub(super) fn is_log(path: &Path, scope: &Scope) -> bool {
    files::is_named_like_a_log(path) || scope.names(path)
}
