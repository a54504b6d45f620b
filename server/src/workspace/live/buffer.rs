//! A text that the editor has open.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::annotation::Annotation;
use super::checkpoints::Checkpoints;
use crate::base::pattern::pattern;
use crate::base::text::{self, LineEnds, Text, TextRange};
use crate::host::files;
use crate::host::watch::Scope;
use crate::workspace::FileKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BufferKind {
    Python,
    /// Markdown, or plain text that is no log.
    Prose,
    Log,
    Other,
}

pub(crate) struct NewBuffer {
    pub(crate) file: FileKey,
    /// What its kind is told by, even if it is not on disk; `None` if it has never been saved.
    pub(crate) name: Option<PathBuf>,
    pub(crate) language: String,
    pub(crate) version: i32,
    pub(crate) text: String,
}

pub(crate) struct BufferEdit {
    /// `None` for the whole text.
    pub(crate) range: Option<TextRange>,
    pub(crate) text: String,
}

pub(super) struct Buffer {
    name: Option<PathBuf>,
    language: String,
    pub(super) kind: BufferKind,
    pub(super) version: i32,
    pub(super) text: Arc<Text>,
    pub(super) checkpoints: Checkpoints,
    pub(super) annotations: Vec<Annotation>,
    /// Its annotations are out of date.
    pub(super) is_stale: bool,
}

impl Buffer {
    pub(super) fn new(new: NewBuffer, line_ends: LineEnds, scope: &Scope) -> Self {
        let mut buffer = Self {
            name: new.name,
            language: new.language,
            kind: BufferKind::Other,
            version: new.version,
            text: Arc::new(Text::new(new.text, line_ends)),
            checkpoints: Checkpoints::default(),
            annotations: Vec::new(),
            is_stale: true,
        };
        buffer.classify(scope);
        buffer
    }

    pub(super) fn classify(&mut self, scope: &Scope) {
        let name = self.name.as_deref().unwrap_or(Path::new(""));
        let is = |language: &str, extension: &str| {
            self.language == language || name.extension().is_some_and(|own| own == extension)
        };
        let is_plain = is("plaintext", "txt") || ["text", "jsonl", ""].contains(&self.language.as_str());
        self.kind = if is("python", "py") {
            BufferKind::Python
        } else if is("markdown", "md") {
            BufferKind::Prose
        } else if self.language == "log" || is_log(name, scope) || (is_plain && self.is_output()) {
            BufferKind::Log
        } else if is_plain {
            BufferKind::Prose
        } else {
            BufferKind::Other
        };
    }

    pub(super) fn edit(&mut self, edit: BufferEdit) {
        self.is_stale = true;
        let Some(range) = edit.range else {
            self.checkpoints.forget_after(text::common_prefix(self.text.as_str(), &edit.text));
            self.text = Arc::new(Text::new(edit.text, self.text.line_ends()));
            return;
        };
        let start = self.text.offset(range.start.min(range.end));
        let end = self.text.offset(range.start.max(range.end));
        self.checkpoints.forget_after(start);
        Arc::make_mut(&mut self.text).replace(start..end, &edit.text);
    }

    /// Whether plain text is what a program printed, and not notes that mention an error.
    fn is_output(&self) -> bool {
        let Some(name) = &self.name else { return true };
        let names =
            pattern!(r"(?i)(?:^|[_.-])(?:out(?:put)?|err(?:ors?)?|log|traceback|crash|console)(?:$|[\d_.-])");
        let crash =
            pattern!(r"Traceback \(most recent call last\)|terminate called after throwing|NCCL WARN");
        name.file_name().is_some_and(|name| names.is_match(&name.to_string_lossy()))
            || crash.is_match(self.text.as_str())
    }
}

pub(super) fn is_log(path: &Path, scope: &Scope) -> bool {
    files::is_named_like_a_log(path) || scope.names(path)
}
