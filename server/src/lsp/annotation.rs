//! A finding, placed as the client counts.

use std::path::Path;
use std::sync::Arc;

use tower_lsp::lsp_types::{Location, Position, Range, Url, WorkspaceEdit};

use super::text::{LineEnds, Text};
use crate::log::{self, Span};
use crate::render::Finding;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Annotation {
    pub(super) finding: Arc<Finding>,
    pub(super) range: Range,
    /// Where else a hover shows its card.
    pub(super) extents: Arc<[Range]>,
    pub(super) related: Vec<(Location, String)>,
    /// For a mark on a source line, the log or command that it comes from.
    pub(super) seen_in: Option<String>,
    /// With its title.
    pub(super) fix: Option<(String, WorkspaceEdit)>,
}

impl Annotation {
    pub(super) fn in_document(finding: Finding, uri: &Url, text: &Text) -> Self {
        // The reader's offsets start after a byte-order mark.
        let start = if text.as_str().starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let offset = |position: log::Position| start + position.offset.0 as usize;
        Self::new(finding, |span| text.range(offset(span.start)..offset(span.end)), |_| Some(uri.clone()))
    }

    pub(super) fn on_disk(finding: Finding, line_ends: LineEnds) -> Self {
        Self::new(finding, |span| counted(span, line_ends), |path| Url::from_file_path(Path::new(path)).ok())
    }

    pub(super) fn in_stream(finding: Finding) -> Self {
        Self::new(finding, |span| counted(span, LineEnds::Feed), |_| None)
    }

    pub(super) fn on_source(finding: Arc<Finding>, range: Range) -> Self {
        Self { finding, range, extents: Arc::default(), related: Vec::new(), seen_in: None, fix: None }
    }

    /// By whole lines, so that a line's prefix and indentation count too.
    pub(super) fn touches(&self, range: Range) -> bool {
        let mut extents = std::iter::once(&self.range).chain(&*self.extents);
        extents.any(|extent| extent.start.line <= range.end.line && range.start.line <= extent.end.line)
    }

    fn new(finding: Finding, place: impl Fn(Span) -> Range, uri: impl Fn(&str) -> Option<Url>) -> Self {
        let related = finding.related.iter().filter_map(|related| {
            Some((Location::new(uri(&related.path)?, place(related.span)), related.message.clone()))
        });
        Self {
            range: place(finding.span),
            extents: finding.extents.iter().copied().map(&place).collect(),
            related: related.collect(),
            finding: Arc::new(finding),
            seen_in: None,
            fix: None,
        }
    }
}

/// For text that is not at hand, by the reader's own counts.
fn counted(span: Span, line_ends: LineEnds) -> Range {
    let position = |position: log::Position| {
        let returns = if line_ends == LineEnds::FeedOrReturn { position.bare_returns } else { 0 };
        Position::new(u32::try_from(position.line.0 - 1 + returns).unwrap_or(u32::MAX), position.column.0)
    };
    Range::new(position(span.start), position(span.end))
}
