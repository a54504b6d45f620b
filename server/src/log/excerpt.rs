//! Cuts a stream of text into excerpts: the lines of note with the text around them.
//!
//! Where an excerpt starts and ends depends only on the text, never on how it arrived, and everything
//! after this step is a function of whole excerpts. That is why chunking cannot change a finding.

use std::ops::Range;

use super::sieve::{self, Interest, Sieve};
use crate::base::position::{LineNumber, Position};

/// A longer line is read in pieces of this size.
pub(super) const MAX_LINE_BYTES: usize = 1 << 20;
pub(super) const CONTEXT_BYTES: usize = 4 << 10;
/// Frames with their source and locals can be far apart.
const TRACEBACK_REACH_BYTES: usize = 48 << 10;
/// Past this size an excerpt ends between two tracebacks, and past the next one anywhere.
const COMFORTABLE_EXCERPT_BYTES: usize = 128 << 10;
const MAX_EXCERPT_BYTES: usize = 2 << 20;

pub(super) struct Excerpt<'a> {
    pub(super) text: &'a [u8],
    pub(super) start: Position,
}

#[derive(Clone)]
pub(super) struct Cutter {
    buffer: Vec<u8>,
    /// Where `buffer` starts in the log.
    base: Position,
    /// The length of `buffer` that has been searched.
    searched: usize,
    /// The length of `buffer` that no further excerpt may include.
    spent: usize,
    /// The excerpt that may still grow. Its end is how far it reaches, which may not have arrived yet.
    open: Option<Range<usize>>,
    pub(super) first_overlong_line: Option<LineNumber>,
}

impl Cutter {
    pub(super) fn new() -> Self {
        let base = Position::START;
        Self { buffer: Vec::new(), base, searched: 0, spent: 0, open: None, first_overlong_line: None }
    }

    pub(super) fn feed(&mut self, mut text: &[u8], sieve: Sieve, emit: &mut dyn FnMut(Excerpt)) {
        while !text.is_empty() {
            let room = MAX_LINE_BYTES - (self.buffer.len() - self.searched);
            let (piece, rest) = text.split_at(text.len().min(room));
            text = rest;
            let piece_start = self.buffer.len();
            self.buffer.extend_from_slice(piece);
            if let Some(edge) = memchr::memrchr2(b'\n', b'\r', piece) {
                self.search_to(piece_start + edge + 1, sieve, emit);
            } else if piece.len() == room {
                if self.first_overlong_line.is_none() {
                    self.first_overlong_line = Some(self.position(self.searched).line);
                }
                self.search_to(self.buffer.len(), sieve, emit);
            }
        }
    }

    /// Ends the text, and returns all of it that has not been forgotten.
    pub(super) fn finish(&mut self, sieve: Sieve, emit: &mut dyn FnMut(Excerpt)) -> Excerpt<'_> {
        self.search_to(self.buffer.len(), sieve, emit);
        self.close_at(self.buffer.len(), emit);
        Excerpt { text: &self.buffer, start: self.base }
    }

    /// The text that is still held, as far as no further excerpt can include it.
    pub(super) fn settled(&self) -> Excerpt<'_> {
        let context = self.searched.saturating_sub(CONTEXT_BYTES + 1);
        let length = self.open.as_ref().map_or(context, |open| open.start.min(context));
        Excerpt { text: &self.buffer[..length], start: self.base }
    }

    /// Drops the first `length` bytes of the settled text.
    pub(super) fn forget(&mut self, length: usize) {
        self.base = self.position(length);
        self.buffer.drain(..length);
        self.searched -= length;
        self.spent = self.spent.saturating_sub(length);
        self.open = self.open.take().map(|open| open.start - length..open.end - length);
    }

    fn search_to(&mut self, end: usize, sieve: Sieve, emit: &mut dyn FnMut(Excerpt)) {
        let from = std::mem::replace(&mut self.searched, end);
        let notable: Vec<_> = sieve::notable_lines(&self.buffer[from..end], sieve).collect();
        for (line, interest) in notable {
            self.include(from + line.start..from + line.end, interest, emit);
        }
        if self.open.as_ref().is_some_and(|open| open.end < end) {
            self.close_at(end, emit);
        }
    }

    fn include(&mut self, line: Range<usize>, interest: Interest, emit: &mut dyn FnMut(Excerpt)) {
        let (reach, size_limit) = match interest {
            Interest::Message => (CONTEXT_BYTES, MAX_EXCERPT_BYTES / 4),
            Interest::TracebackStart => (TRACEBACK_REACH_BYTES, COMFORTABLE_EXCERPT_BYTES),
            Interest::InsideTraceback => (TRACEBACK_REACH_BYTES, MAX_EXCERPT_BYTES),
        };
        if self
            .open
            .as_ref()
            .is_some_and(|open| open.end < line.start || line.start - open.start > size_limit)
        {
            self.close_at(line.start, emit);
        }
        let open = self.open.take().unwrap_or_else(|| self.context_start(line.start)..0);
        self.open = Some(open.start..open.end.max(line.end + reach));
    }

    /// The start of the earliest whole line that is close enough before `line_start`.
    fn context_start(&self, line_start: usize) -> usize {
        let Some(earliest) = line_start.checked_sub(CONTEXT_BYTES).filter(|&earliest| earliest > self.spent)
        else {
            return self.spent;
        };
        let edge = memchr::memchr2(b'\n', b'\r', &self.buffer[earliest..line_start]);
        edge.map_or(line_start, |edge| earliest + edge + 1)
    }

    fn close_at(&mut self, limit: usize, emit: &mut dyn FnMut(Excerpt)) {
        let Some(open) = self.open.take() else { return };
        self.spent = limit;
        if open.end < limit {
            let reached = &self.buffer[open.start..open.end];
            let last_whole_line = memchr::memrchr2(b'\n', b'\r', reached);
            let is_near = |edge: &usize| reached.len() - edge <= CONTEXT_BYTES;
            self.spent = last_whole_line.filter(is_near).map_or(open.end, |edge| open.start + edge);
        }
        emit(Excerpt { text: &self.buffer[open.start..self.spent], start: self.position(open.start) });
    }

    fn position(&self, index: usize) -> Position {
        self.base.advanced(&self.buffer, index)
    }
}
