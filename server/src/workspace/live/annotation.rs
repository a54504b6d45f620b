//! A diagnostic, placed as the editor counts.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use crate::base::position::{Position, Span};
use crate::base::text::{LineEnds, Point, Text, TextRange};
use crate::cards::Severity;
use crate::workspace::{Diagnostic, FileKey, Fix, State};

#[derive(Clone, Debug)]
pub(crate) struct Annotation {
    /// As it was diagnosed; see [`Self::as_it_stands`].
    pub(crate) diagnostic: Arc<Diagnostic>,
    pub(crate) state: State,
    pub(crate) range: TextRange,
    /// Where else a hover shows its card.
    pub(crate) extents: Arc<[TextRange]>,
    pub(crate) related: Vec<(Location, String)>,
    /// For a failure in a log or stream, the source line that it marks.
    pub(crate) marked_line: Option<Location>,
    /// In a log that nobody has open, what else already shows its problem.
    pub(crate) echoes: Option<Echo>,
    /// For such a mark, where it comes from.
    pub(crate) seen: Option<Seen>,
    /// The id by which to dismiss it.
    pub(crate) occurrence: Option<u64>,
    /// Edits that remove it and leave the code as it is, such as a comment that silences a check.
    pub(crate) silencer: Option<Fix>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub(crate) file: FileKey,
    pub(crate) range: TextRange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Echo {
    Mark,
    LaterLog,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Seen {
    /// The latest log with its line, or the command.
    pub(crate) place: String,
    pub(crate) time: SystemTime,
    pub(crate) count: usize,
}

impl Annotation {
    /// In a log whose text is at hand.
    pub(super) fn in_text(diagnostic: Diagnostic, file: &FileKey, text: &Text) -> Self {
        // The reader's offsets start after a byte-order mark.
        let start = if text.as_str().starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let offset = |position: Position| start + position.offset.0 as usize;
        Self::placed(
            diagnostic,
            |span| text.range(offset(span.start)..offset(span.end)),
            |_| Some(file.clone()),
        )
    }

    pub(super) fn on_disk(diagnostic: Diagnostic, line_ends: LineEnds) -> Self {
        Self::placed(diagnostic, |span| counted(span, line_ends), |name| Some(FileKey::Path(name.into())))
    }

    pub(crate) fn in_stream(diagnostic: Diagnostic) -> Self {
        Self::placed(diagnostic, |span| counted(span, LineEnds::Feed), |_| None)
    }

    pub(super) fn on_source(diagnostic: Arc<Diagnostic>, range: TextRange) -> Self {
        Self {
            state: diagnostic.state.clone(),
            diagnostic,
            range,
            extents: Arc::default(),
            related: Vec::new(),
            marked_line: None,
            echoes: None,
            seen: None,
            occurrence: None,
            silencer: None,
        }
    }

    /// In an editor, what is no longer current is only a hint, and its edits may no longer fit.
    pub(crate) fn as_it_stands(&self) -> Cow<'_, Diagnostic> {
        let mut diagnostic = Cow::Borrowed(&*self.diagnostic);
        if self.state != diagnostic.state {
            diagnostic.to_mut().state = self.state.clone();
        }
        if self.state != State::Current {
            diagnostic.to_mut().severity = Severity::Hint;
            diagnostic.to_mut().fixes.clear();
        }
        diagnostic
    }

    /// By whole lines, so that a line's prefix and indentation count too.
    pub(crate) fn touches(&self, range: TextRange) -> bool {
        std::iter::once(&self.range).chain(&*self.extents).any(|extent| extent.shares_a_line_with(range))
    }

    fn placed(
        diagnostic: Diagnostic,
        place: impl Fn(Span) -> TextRange,
        file: impl Fn(&str) -> Option<FileKey>,
    ) -> Self {
        let mut related = Vec::new();
        for other in &diagnostic.related {
            if let Some(file) = file(&other.name) {
                related.push((Location { file, range: place(other.span) }, other.message.clone()));
            }
        }
        let extents = diagnostic.place.extents.iter().copied().map(&place).collect();
        let range = place(diagnostic.place.span);
        Self { related, extents, ..Self::on_source(Arc::new(diagnostic), range) }
    }
}

/// A diagnostic never changes, so its address stands for it, and for the extents and edits that came with it.
impl PartialEq for Annotation {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.diagnostic, &other.diagnostic)
            && self.state == other.state
            && self.range == other.range
            && self.related == other.related
            && self.marked_line == other.marked_line
            && self.echoes == other.echoes
            && self.seen == other.seen
            && self.occurrence == other.occurrence
    }
}

/// For text that is not at hand, by the reader's own counts.
fn counted(span: Span, line_ends: LineEnds) -> TextRange {
    let point = |position: Position| {
        let returns = if line_ends == LineEnds::FeedOrReturn { position.bare_returns } else { 0 };
        let line = u32::try_from(position.line.0 - 1 + returns).unwrap_or(u32::MAX);
        Point { line, character: position.column.0 }
    };
    TextRange { start: point(span.start), end: point(span.end) }
}
