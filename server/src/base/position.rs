//! Places in the original text of a log.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Serialize;

/// Bytes from the start of the text, after any byte-order mark, and as UTF-8 if the file was UTF-16.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ByteOffset(pub(crate) u64);

/// Counts line feeds, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct LineNumber(pub(crate) u64);

/// UTF-16 code units since the last line feed or carriage return, colour codes included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Utf16Column(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Position {
    pub(crate) offset: ByteOffset,
    pub(crate) line: LineNumber,
    /// Carriage returns before this place that no line feed follows. Some editors count them as lines.
    pub(crate) bare_returns: u64,
    pub(crate) column: Utf16Column,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub(crate) start: Position,
    pub(crate) end: Position,
}

impl Position {
    pub(crate) const START: Self =
        Self { offset: ByteOffset(0), line: LineNumber(1), bare_returns: 0, column: Utf16Column(0) };

    /// The place `length` bytes into `text`, which starts here.
    pub(crate) fn advanced(self, text: &[u8], length: usize) -> Self {
        let passed = &text[..length];
        let (column, last_row) = match memchr::memrchr2(b'\n', b'\r', passed) {
            Some(last_break) => (0, &passed[last_break + 1..]),
            None => (self.column.0, passed),
        };
        Self {
            offset: ByteOffset(self.offset.0 + length as u64),
            line: LineNumber(self.line.0 + bytecount::count(passed, b'\n') as u64),
            bare_returns: self.bare_returns + count_bare_returns(text, length),
            column: Utf16Column(column.saturating_add(utf16_length(last_row))),
        }
    }
}

impl Span {
    pub(crate) fn cover(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

fn utf16_length(utf8: &[u8]) -> u32 {
    if utf8.is_ascii() { utf8.len() as u32 } else { utf8.iter().copied().map(utf16_units).sum() }
}

fn utf16_units(utf8_byte: u8) -> u32 {
    match utf8_byte {
        0x80..=0xbf => 0,
        0xf0..=0xf4 => 2,
        _ => 1,
    }
}

fn count_bare_returns(text: &[u8], length: usize) -> u64 {
    static LINE_ENDING: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\r\n"));
    let returns = bytecount::count(&text[..length], b'\r');
    if returns == 0 {
        return 0;
    }
    let with_next_byte = &text[..text.len().min(length + 1)];
    (returns - LINE_ENDING.find_iter(with_next_byte).count()) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_lines_returns_and_utf16_units() {
        let text = "a\r\nb\rc\n\ré😀x".as_bytes();
        let end = Position::START.advanced(text, text.len());
        assert_eq!((end.line.0, end.bare_returns, end.column.0), (3, 2, 4));
    }

    #[test]
    fn a_return_before_a_line_feed_is_not_bare_wherever_the_text_is_cut() {
        assert_eq!(Position::START.advanced(b"a\r\n", 2).bare_returns, 0);
    }
}
