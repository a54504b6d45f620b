//! What the editor is shown. A snapshot never changes, so it can be read while the next is made.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use super::annotation::{Annotation, Location};
use super::buffer::BufferKind;
use super::pasted;
use crate::base::text::{Point, Text, TextRange};
use crate::workspace::{Diagnostic, Engine, FileKey};

const CARDS_IN_A_HOVER: usize = 3;

pub(crate) struct Snapshot {
    pub(crate) engine: Arc<Engine>,
    pub(crate) views: HashMap<FileKey, View>,
    /// The streams that have findings, by id.
    pub(crate) streams: HashMap<String, Vec<Annotation>>,
    /// Errors first, and then newest first.
    pub(crate) problems: Vec<Problem>,
    pub(crate) followed_logs: usize,
    pub(crate) followed_streams: usize,
    /// The limits reached, and the settings and cards that could not be used.
    pub(crate) notices: Vec<String>,
    /// How many are stored; `None` until they have been counted.
    pub(crate) threads: Option<u32>,
}

/// One file.
pub(crate) struct View {
    pub(crate) kind: BufferKind,
    /// `None` unless the editor sends its text.
    pub(crate) version: Option<i32>,
    pub(crate) annotations: Vec<Annotation>,
    /// Of Python and prose, into which errors are pasted.
    pub(super) text: Option<Arc<Text>>,
}

/// Something that is wrong now, however many runs have met it.
#[derive(Clone, PartialEq)]
pub(crate) struct Problem {
    /// Of its latest occurrence, as are the time, the stream and the log.
    pub(crate) annotation: Annotation,
    pub(crate) time: SystemTime,
    pub(crate) stream: Option<String>,
    pub(crate) log: Option<Location>,
    /// Their ids, newest first.
    pub(crate) occurrences: Vec<u64>,
}

impl View {
    pub(super) fn unopened(kind: BufferKind) -> Self {
        Self { kind, version: None, annotations: Vec::new(), text: None }
    }

    /// In a log, one: ranks interleave, so a message's own line wins over another's traceback around it.
    pub(crate) fn annotations_at(&self, point: Point) -> Vec<&Annotation> {
        let here = TextRange { start: point, end: point };
        // A check's card is for its own expression; the rest of the line belongs to other hovers.
        let is_under = |found: &&Annotation| match self.kind {
            BufferKind::Log => found.touches(here),
            _ => found.range.contains(point),
        };
        let mut touched: Vec<&Annotation> = self.annotations.iter().filter(is_under).collect();
        touched.sort_by_key(|found| (!found.range.shares_a_line_with(here), found.as_it_stands().severity));
        touched.truncate(if self.kind == BufferKind::Log { 1 } else { CARDS_IN_A_HOVER });
        touched
    }

    /// The error that was pasted here into a comment or into notes.
    pub(crate) fn pasted_at(&self, point: Point, engine: &Engine) -> Option<Diagnostic> {
        let text = self.text.as_ref()?;
        match self.kind {
            BufferKind::Python => pasted::in_comment(text, point, engine),
            _ => pasted::in_prose(text, point, engine),
        }
    }
}
