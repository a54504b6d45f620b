//! A text as an editor counts it: in lines, and in UTF-16 units within a line.

use std::ops::Range;

use serde::Serialize;

/// A line and a UTF-16 column, both from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct Point {
    pub(crate) line: u32,
    pub(crate) character: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct TextRange {
    pub(crate) start: Point,
    pub(crate) end: Point,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LineEnds {
    /// As LSP has it, and VS Code.
    FeedOrReturn,
    /// As Neovim has it, and as streams are counted.
    Feed,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Text {
    content: String,
    line_ends: LineEnds,
    /// Of every line but the first.
    line_starts: Vec<usize>,
}

impl TextRange {
    pub(crate) fn contains(self, point: Point) -> bool {
        self.start <= point && point <= self.end
    }

    pub(crate) fn shares_a_line_with(self, other: Self) -> bool {
        self.start.line <= other.end.line && other.start.line <= self.end.line
    }
}

impl Text {
    pub(crate) fn new(content: String, line_ends: LineEnds) -> Self {
        let line_starts = line_starts(content.as_bytes(), 0..content.len(), line_ends).collect();
        Self { content, line_ends, line_starts }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.content
    }

    pub(crate) fn line_ends(&self) -> LineEnds {
        self.line_ends
    }

    pub(crate) fn line_count(&self) -> usize {
        self.line_starts.len() + 1
    }

    /// Without its ending; empty past the last line.
    pub(crate) fn line(&self, index: usize) -> &str {
        self.content[self.line_start(index)..self.line_start(index + 1)].trim_end_matches(['\n', '\r'])
    }

    pub(crate) fn line_start(&self, index: usize) -> usize {
        index
            .checked_sub(1)
            .map_or(0, |index| self.line_starts.get(index).copied().unwrap_or(self.content.len()))
    }

    pub(crate) fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// A column past the end of its line means the end of that line.
    pub(crate) fn offset(&self, point: Point) -> usize {
        let index = point.line as usize;
        let whole = &self.content[self.line_start(index)..self.line_start(index + 1)];
        let line = match self.line_ends {
            LineEnds::FeedOrReturn => self.line(index),
            LineEnds::Feed => whole.strip_suffix('\n').unwrap_or(whole),
        };
        let mut units = 0;
        let past = line.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > point.character as usize
        });
        self.line_start(index) + past.map_or(line.len(), |(column, _)| column)
    }

    pub(crate) fn range(&self, bytes: Range<usize>) -> TextRange {
        TextRange { start: self.point(bytes.start), end: self.point(bytes.end) }
    }

    /// The line without the white space around it.
    pub(crate) fn range_of_line(&self, index: usize) -> TextRange {
        let start = self.line_start(index);
        let line = self.line(index).trim_end();
        let indentation = line.len() - line.trim_start().len();
        self.range(start + indentation..start + line.len())
    }

    pub(crate) fn replace(&mut self, range: Range<usize>, new: &str) {
        self.content.replace_range(range.clone(), new);
        // Whether a line starts somewhere depends on the byte before and the byte after.
        let first = self.line_starts.partition_point(|&start| start < range.start);
        let after = self.line_at(range.end);
        let new_end = range.start + new.len();
        self.line_starts[after..].iter_mut().for_each(|start| *start = *start - range.end + new_end);
        let found =
            line_starts(self.content.as_bytes(), range.start.saturating_sub(1)..new_end, self.line_ends);
        self.line_starts.splice(first..after, found);
    }

    fn point(&self, offset: usize) -> Point {
        let offset = self.content.floor_char_boundary(offset);
        let line = self.line_at(offset);
        let before = &self.content.as_bytes()[self.line_start(line)..offset];
        // A character's first byte counts once, or twice if the character needs a surrogate pair.
        let units = before.iter().map(|&byte| u32::from(byte & 0xc0 != 0x80) + u32::from(byte >= 0xf0));
        Point { line: line as u32, character: units.sum() }
    }
}

/// How many bytes the two have in common at their start.
pub(crate) fn common_prefix(one: &str, other: &str) -> usize {
    const BLOCK: usize = 1024;
    let (one, other) = (one.as_bytes(), other.as_bytes());
    let same =
        BLOCK * one.chunks_exact(BLOCK).zip(other.chunks_exact(BLOCK)).take_while(|(a, b)| a == b).count();
    same + one[same..].iter().zip(&other[same..]).take_while(|(a, b)| a == b).count()
}

/// The offset after each line ending whose last byte is in `within`.
fn line_starts(bytes: &[u8], within: Range<usize>, line_ends: LineEnds) -> impl Iterator<Item = usize> {
    let start = within.start;
    let ends_a_line = move |&at: &usize| {
        bytes[at] == b'\n' || (line_ends == LineEnds::FeedOrReturn && bytes.get(at + 1) != Some(&b'\n'))
    };
    memchr::memchr2_iter(b'\n', b'\r', &bytes[within])
        .map(move |at| start + at)
        .filter(ends_a_line)
        .map(|at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_as_the_editor_does() {
        let check = |line_ends, line, character| {
            let text = Text::new("a\r\n50%\r😀é!".to_owned(), line_ends);
            let (offset, point) = (text.as_str().len() - 1, Point { line, character });
            assert_eq!((text.point(offset), text.offset(point)), (point, offset));
        };
        check(LineEnds::FeedOrReturn, 2, 3);
        check(LineEnds::Feed, 1, 7);
    }

    #[test]
    fn an_edited_text_equals_a_fresh_one() {
        let mut random = fastrand::Rng::with_seed(1);
        for line_ends in [LineEnds::FeedOrReturn, LineEnds::Feed] {
            let mut text = Text::new(String::new(), line_ends);
            for _ in 0..5000 {
                let start = random.usize(..=text.content.len());
                let end = text.content.len().min(start + random.usize(..5));
                let new: String =
                    (0..random.usize(..4)).map(|_| ['a', '\r', '\n'][random.usize(..3)]).collect();
                text.replace(start..end, &new);
                assert_eq!(text, Text::new(text.content.clone(), line_ends));
            }
        }
    }
}
