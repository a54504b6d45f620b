//! Raw text to clean lines that remember where they came from.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::UTF_8;
use memchr::memmem::Finder;

use super::excerpt::Excerpt;
use super::json;
use crate::base::pattern::pattern;
use crate::base::position::{Position, Span};

/// The original bytes between two line feeds or carriage returns.
#[derive(Clone, Copy)]
pub(super) struct Segment<'a> {
    pub(super) raw: &'a [u8],
    pub(super) start: Position,
}

/// A line as the program printed it. One JSON record can hold many, and a wrapped one spans several segments.
pub(super) struct Line<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) first: Segment<'a>,
    pub(super) last: Segment<'a>,
    /// Its width on the screen; zero if it was not a row of its own.
    pub(super) width: usize,
}

impl<'a> Line<'a> {
    pub(super) fn new(segment: Segment<'a>) -> Self {
        let text = without_escapes(UTF_8.decode_without_bom_handling(segment.raw).0);
        Self { width: text.chars().count(), text, first: segment, last: segment }
    }

    /// From where `text[at..]` stands in the original to the end of the line.
    pub(super) fn span_from(&self, at: usize) -> Span {
        let word = self.text[at..].split([' ', ':']).next().unwrap_or_default();
        // Cleaning only removes, so the original of a word cannot stand further left.
        let searched = self.first.raw.get(at..).unwrap_or_default();
        let found = match searched {
            [] => None,
            _ if searched.starts_with(word.as_bytes()) => Some(0),
            _ => memchr::memmem::find(searched, word.as_bytes()),
        };
        Span {
            start: self.first.start.advanced(self.first.raw, found.map_or(0, |found| at + found)),
            end: self.last.start.advanced(self.last.raw, self.last.raw.len()),
        }
    }
}

pub(super) fn split<'a>(excerpt: &Excerpt<'a>) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    let (mut rest, mut start) = (excerpt.text, excerpt.start);
    while !rest.is_empty() {
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let returns = rest[length..].iter().take_while(|&&byte| byte == b'\r').count();
        let ends_in_line_feed = rest.get(length + returns) == Some(&b'\n');
        if length > 0 || ends_in_line_feed {
            lines.push(Line::new(Segment { raw: &rest[..length], start }));
        }
        let passed = length + returns + usize::from(ends_in_line_feed);
        // The line's own text only moves the column, which its break sets back.
        start.offset.0 += length as u64;
        start = start.advanced(&rest[length..], passed - length);
        rest = &rest[passed..];
    }
    lines
}

/// Replaces a JSON record, or a traceback on one line, with the lines inside it.
pub(super) fn unpack(line: Line<'_>) -> impl Iterator<Item = Line<'_>> {
    let (first, last) = (line.first, line.last);
    let inside = json::printed_lines(&line.text).or_else(|| flattened_traceback(&line.text));
    let unchanged = inside.is_none().then_some(line);
    let inside = inside.into_iter().flatten();
    inside
        .map(move |text| Line { text: without_escapes(text.into()), first, last, width: 0 })
        .chain(unchanged)
}

/// A traceback whose line breaks were escaped by `repr`, or turned into spaces by a chat.
fn flattened_traceback(text: &str) -> Option<Vec<String>> {
    static HEADER: LazyLock<Finder> = LazyLock::new(|| Finder::new("Traceback (most recent call last):"));
    let start = HEADER.find(text.as_bytes())?;
    let traceback = Some(&text[start..]).filter(|rest| rest.contains(", line ") && rest.contains("Error"))?;
    let restored = if traceback.contains(r"\n  File") {
        let unescaped = traceback.replace(r"\n", "\n").replace("\\\"", "\"").replace(r"\'", "'");
        unescaped.trim_end_matches(['"', '\'', '}']).to_owned()
    } else {
        let frames =
            pattern!(r#" +(File "[^"]+", line \d+, in \S+) *"#).replace_all(traceback, "\n  $1\n    ");
        pattern!(r" ([\w.]+Error: )").replace(&frames, "\n$1").into_owned()
    };
    Some(restored.lines().map(str::to_owned).collect())
}

/// Removes progress bars, and parts lines that two ranks wrote into one.
pub(super) fn untangle<'a>(lines: impl Iterator<Item = Line<'a>>) -> Vec<Line<'a>> {
    static RANK_TAG: LazyLock<Finder> = LazyLock::new(|| Finder::new("[rank"));
    let mut untangled = Vec::new();
    for mut line in lines {
        line.text = without_progress_bars(line.text);
        let mut starts = Vec::new();
        if RANK_TAG.find_iter(line.text.as_bytes()).nth(1).is_some() {
            let tags: Vec<_> = pattern!(r"\[rank\d+\]:").find_iter(&line.text).collect();
            let has_own_text =
                |pair: &&[regex::Match]| !line.text[pair[0].end()..pair[1].start()].trim().is_empty();
            starts.extend(tags.windows(2).filter(has_own_text).map(|pair| pair[1].start()));
        }
        if starts.is_empty() {
            untangled.push(line);
            continue;
        }
        let ends = starts.iter().copied().chain([line.text.len()]);
        let parts = [0].into_iter().chain(starts.iter().copied()).zip(ends);
        untangled
            .extend(parts.map(|(start, end)| Line { text: line.text[start..end].to_owned().into(), ..line }));
    }
    untangled
}

/// A pattern serves better than a terminal's parser here: an escape that is never closed must not swallow
/// the error after it, and logs hold colour codes whose escape byte was spelled out or lost.
fn without_escapes(text: Cow<'_, str>) -> Cow<'_, str> {
    if !may_hold_an_escape(text.as_bytes()) {
        return text;
    }
    let escapes = pattern!(concat!(
        r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[()][0-B]|\x1b[=>78M]",
        r"|(?:\^\[|\\x1b|\\033|#033|[␛←\u{fffd}])\[[\d;]*[mK]|\[[013][\d;]*m",
        r"|[\x00-\x08\x0b-\x1f\x7f-\u{9f}\u{a0}\u{feff}]+",
    ));
    let replaced = escapes.replace_all(&text, |found: &regex::Captures| {
        let moves_cursor = found[0].starts_with("\x1b[") && found[0].ends_with(['C', 'G', 'H']);
        if moves_cursor { " ".to_owned() } else { " ".repeat(found[0].matches('\u{a0}').count()) }
    });
    match replaced {
        Cow::Owned(replaced) => replaced.into(),
        Cow::Borrowed(_) => text,
    }
}

/// Spares most lines the pattern.
fn may_hold_an_escape(text: &[u8]) -> bool {
    // Unlike `any`, a fold has no early exit, so the compiler can test many bytes at once.
    let is_unusual = text.iter().fold(false, |found, byte| found | !matches!(byte, b' '..=b'~'));
    let opens_a_code = |at: usize| matches!(text.get(at + 1), Some(b'0'..=b'9' | b';' | b'm' | b'K'));
    is_unusual || memchr::memchr_iter(b'[', text).any(opens_a_code)
}

fn without_progress_bars(text: Cow<'_, str>) -> Cow<'_, str> {
    if !text.contains("it/s") && !text.contains("%|") && !text.contains("s/it") {
        return text;
    }
    let bar = pattern!(r" *\d+%\|[^|]*\| *\S+/\S+ \[[^\]]*\]|\d+it \[[^\]]*\]");
    let Some(found) = bar.find(&text) else { return text };
    let last_end = bar.find_iter(&text).last().map_or(found.end(), |last| last.end());
    let after = match text[last_end..].trim() {
        "" => bar.replace_all(&text[found.end()..], ""),
        _ => Cow::Borrowed(&text[last_end..]),
    };
    let before = &text[..found.start()];
    if after.trim().is_empty() {
        return before.to_owned().into();
    }
    // The bar's caption goes with it, but a prefix of the line stays.
    let prefix = &before[..super::label::length(before)];
    format!("{prefix}{after}").into()
}
