//! A diagnostic is data. No Markdown exists until `render`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;

use crate::base::facts::Facts;
use crate::base::position::Span;
use crate::base::text::{Text, TextRange};
use crate::cards::{Card, Severity, Values};
use crate::log::without_numbers;
use crate::threads::FoundThread;
use crate::triage::{Source, Stop};

/// A failure in a log, or a pitfall in source.
#[derive(Clone, Debug)]
pub(crate) struct Diagnostic {
    /// One line.
    pub(crate) message: String,
    pub(crate) severity: Severity,
    pub(crate) state: State,
    /// The program carried on after it.
    pub(crate) survived: bool,
    pub(crate) explanation: Option<Explanation>,
    pub(crate) facts: Facts,
    pub(crate) place: Place,
    /// The user's innermost frame, as the log names it.
    pub(crate) source: Option<Source>,
    /// That line on this machine.
    pub(crate) site: Option<Site>,
    /// The program's own file, as the log names it.
    pub(crate) entry_script: Option<String>,
    /// That file on this machine.
    pub(crate) entry_file: Option<FileKey>,
    /// The user's files in the traceback, as far as they were found on this machine.
    pub(crate) user_files: Vec<FileKey>,
    pub(crate) ranks: BTreeSet<u32>,
    /// Where each group of ranks stopped; empty unless they stopped at different lines.
    pub(crate) stops: Vec<Stop>,
    pub(crate) related: Vec<Related>,
    pub(crate) fixes: Vec<Fix>,
    /// The stored threads that fit, best first.
    pub(crate) threads: Vec<FoundThread>,
}

/// A card, with the values that it took from the message.
#[derive(Clone, Debug)]
pub(crate) struct Explanation {
    pub(crate) card: Arc<Card>,
    pub(crate) values: Values,
    pub(crate) kind: MatchKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum MatchKind {
    Exact,
    /// By similarity alone.
    Possible,
}

/// Whether a failure is still what is wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Current,
    /// A later run of its program follows it.
    Earlier,
    /// This file of its traceback has changed since.
    Changed(FileKey),
    /// A command such as `cat` only printed it again.
    Replayed,
}

/// Where the cause's own message stands.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// The file or command, as the user named it.
    pub(crate) name: String,
    /// In a notebook, the cell from 1.
    pub(crate) cell: Option<usize>,
    pub(crate) span: Span,
    /// All the text that belongs to the failure.
    pub(crate) extents: Vec<Span>,
    pub(crate) written: SystemTime,
}

/// A line of the user's source on this machine.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) file: FileKey,
    /// The text in which `line` counts.
    pub(crate) text: Arc<Text>,
    /// From 0.
    pub(crate) line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum FileKey {
    Path(PathBuf),
    /// A notebook's cell or an unsaved buffer, under whatever name the shell gives it.
    Buffer(String),
}

/// A consequence of a failure, or the other end of a pitfall.
#[derive(Clone, Debug)]
pub(crate) struct Related {
    pub(crate) name: String,
    pub(crate) span: Span,
    pub(crate) message: String,
}

/// Edits that an editor can make.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fix {
    pub(crate) title: String,
    pub(crate) edits: Vec<FileEdit>,
    /// It assumes nothing that the code does not show.
    pub(crate) is_safe: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FileEdit {
    pub(crate) file: FileKey,
    pub(crate) range: TextRange,
    pub(crate) text: String,
}

#[derive(Debug, Default)]
pub(crate) struct Diagnosis {
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// One line for each limit that was reached.
    pub(crate) notices: Vec<String>,
}

/// What diagnostics of one problem have in common, whichever run printed them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Likeness {
    /// The card's id, or else the message without its numbers.
    pub(super) trouble: String,
    /// The user's file and line, as the log names them.
    pub(super) frame: Option<(String, u32)>,
}

impl Diagnostic {
    /// One that says nothing but its message.
    pub(crate) fn new(message: String, severity: Severity, place: Place) -> Self {
        Self {
            message,
            severity,
            state: State::Current,
            survived: false,
            explanation: None,
            facts: Facts::default(),
            place,
            source: None,
            site: None,
            entry_script: None,
            entry_file: None,
            user_files: Vec::new(),
            ranks: BTreeSet::new(),
            stops: Vec::new(),
            related: Vec::new(),
            fixes: Vec::new(),
            threads: Vec::new(),
        }
    }

    pub(crate) fn card(&self) -> Option<&Card> {
        self.explanation.as_ref().map(|explanation| &*explanation.card)
    }

    pub(crate) fn is_a_pitfall(&self) -> bool {
        self.card().is_some_and(|card| card.signatures.is_empty())
    }

    pub(crate) fn likeness(&self) -> Likeness {
        let trouble = match &self.explanation {
            Some(Explanation { card, kind: MatchKind::Exact, .. }) => card.id.clone(),
            _ => without_numbers(&self.message).into_owned(),
        };
        // Each run of a sweep may have its own copy of the project, so the folder says nothing.
        let frame =
            self.source.as_ref().map(|source| (file_name(&source.frame.path).to_owned(), source.frame.line));
        Likeness { trouble, frame }
    }
}

impl Place {
    /// For what is being read just now.
    pub(crate) fn new(name: &str, span: Span) -> Self {
        Self { name: name.to_owned(), cell: None, span, extents: vec![span], written: SystemTime::now() }
    }
}

impl Site {
    pub(crate) fn range(&self) -> TextRange {
        self.text.range_of_line(self.line)
    }
}

impl FileKey {
    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Buffer(_) => None,
        }
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Path(path) => path.display().to_string(),
            Self::Buffer(name) => name.clone(),
        }
    }
}

impl Diagnosis {
    pub(crate) fn has_an_error(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        self.notices.extend(other.notices);
    }
}

/// The last part of a path of any platform.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}
