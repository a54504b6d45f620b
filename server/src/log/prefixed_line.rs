//! A line with its prefix set apart, and the pieces of an event that are made from one.

use super::event::{Chaining, Event, Kind, Message, MessageLine};
use super::line::Line;
use super::prefix::{self, Prefix};
use super::{label, message};
use crate::base::pattern::pattern;
use crate::base::position::{Position, Span};

#[derive(Clone, Copy)]
pub(super) struct PrefixedLine<'a> {
    pub(super) line: &'a Line<'a>,
    pub(super) prefix: &'a Prefix,
}

impl<'a> PrefixedLine<'a> {
    pub(super) fn text(&self) -> &'a str {
        &self.line.text[self.prefix.length..]
    }

    /// The text from `at` on, as a line of a message.
    pub(super) fn message_line(&self, at: usize) -> MessageLine {
        let rest = self.text()[at..].trim_start();
        let span = self.line.span_from(self.line.text.len() - rest.len());
        MessageLine { text: message::shortened(rest), span }
    }

    /// As a later line of `head`'s message. A prefix that no traceback revealed has to go from it too.
    pub(super) fn line_after(&self, head: PrefixedLine) -> MessageLine {
        self.message_line(if label::length(head.text()) > 0 { label::length(self.text()) } else { 0 })
    }

    pub(super) fn message(&self, kind: Kind, at: usize) -> Message {
        let lead = &self.line.text[..self.line.text.len() - self.text()[at..].trim_start().len()];
        let lead = lead[lead.ceil_char_boundary(lead.len().saturating_sub(400))..].to_owned();
        Message {
            kind,
            chaining: Chaining::First,
            lead,
            lines: vec![self.message_line(at)],
            certain_lines: 1,
            frames: Vec::new(),
        }
    }

    /// The shape of the logger's prefix, if the line starts a record.
    pub(super) fn record_shape(&self) -> Option<String> {
        let label = &self.text()[..label::length(self.text())];
        label::starts_a_record(label).then(|| prefix::shape(label))
    }

    pub(super) fn indent(&self) -> usize {
        self.text().len() - self.text().trim_start().len()
    }

    pub(super) fn span(&self) -> Span {
        self.line.span_from(0)
    }
}

impl Event {
    pub(super) fn new(message: Message, start: Position) -> Self {
        let extent = Span { start, end: message.lines[0].span.end };
        let named_rank = || pattern!(r"Rank (\d+)\]").captures(message.head())?[1].parse().ok();
        let ranks = label::rank(&message.lead).or_else(named_rank).into_iter().collect();
        let (repeats, contained, handled, surroundings) = Default::default();
        Self { chain: vec![message], extent, repeats, ranks, contained, handled, surroundings }
    }
}
