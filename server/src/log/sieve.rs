//! Decides which lines are worth decoding. Nearly all are not, and cost only a search through bytes.

use std::ops::Range;

use super::Vocabulary;
use super::keywords::KEYWORDS;
use super::landmark::{self, Landmark};
use super::line::{self, Line, Segment};
use super::{label, panel};
use crate::base::position::Position;

/// What a line of note says about the text around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Interest {
    Message,
    TracebackStart,
    InsideTraceback,
}

#[derive(Clone, Copy)]
pub(super) struct Sieve<'a> {
    pub(super) vocabulary: &'a dyn Vocabulary,
    pub(super) phrase_search: PhraseSearch,
}

/// Whether a text must still be searched for the vocabulary's phrases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PhraseSearch {
    Needed,
    FoundNone,
}

/// The lines of note in `text`, which starts and ends at a line's edge. A carriage return ends a line here.
pub(super) fn notable_lines<'a>(
    text: &'a [u8],
    Sieve { vocabulary, phrase_search }: Sieve<'a>,
) -> impl Iterator<Item = (Range<usize>, Interest)> + 'a {
    let next_keyword = |from: usize| KEYWORDS.find(&text[from..]).map(|found| from + found.start());
    let next_phrase = |from: usize| vocabulary.phrases().find(&text[from..]).map(|at| from + at);
    let mut keyword = next_keyword(0);
    let mut phrase = if phrase_search == PhraseSearch::FoundNone { None } else { next_phrase(0) };
    std::iter::from_fn(move || {
        loop {
            let hit = keyword.into_iter().chain(phrase).min()?;
            let start = memchr::memrchr2(b'\n', b'\r', &text[..hit]).map_or(0, |edge| edge + 1);
            let end = memchr::memchr2(b'\n', b'\r', &text[hit..]).map_or(text.len(), |edge| hit + edge);
            let has_phrase = phrase.is_some_and(|at| at < end);
            if has_phrase {
                phrase = next_phrase(end);
            }
            if keyword.is_some_and(|at| at < end) {
                keyword = next_keyword(end);
            }
            let line = &text[start..end];
            let interest = match has_phrase {
                true => interest_of(line, None).or(Some(Interest::Message)),
                false if is_only_a_metric(line) => None,
                false => interest_of(line, Some(vocabulary)),
            };
            if let Some(interest) = interest {
                return Some((start..end, interest));
            }
        }
    })
}

/// With no vocabulary, only the line's form counts.
fn interest_of(raw: &[u8], vocabulary: Option<&dyn Vocabulary>) -> Option<Interest> {
    let lines = line::unpack(Line::new(Segment { raw, start: Position::START }));
    let interests = lines.filter_map(|line| match landmark::find(&line.text) {
        Some(Landmark::Header { nested: false, .. }) => Some(Interest::TracebackStart),
        Some(Landmark::Warning { .. } | Landmark::KernelAssertion { .. }) => Some(Interest::Message),
        Some(_) => Some(Interest::InsideTraceback),
        None if landmark::hints_at_traceback(&line.text) => Some(Interest::InsideTraceback),
        None if panel::before_top(&line.text).is_some() => Some(Interest::Message),
        None => {
            let vocabulary = vocabulary?;
            let (lead, text) = line.text.split_at(label::length(&line.text));
            let known = landmark::is_alarming(&line.text) && vocabulary.knows(lead, &[text.trim()]);
            (known || vocabulary.signs().run_start(&line.text).is_some()).then_some(Interest::Message)
        }
    });
    interests.max()
}

/// Whether every keyword on the line is the "error" of a line such as `validation error: 0.31`.
fn is_only_a_metric(raw: &[u8]) -> bool {
    KEYWORDS.find_iter(raw).all(|found| {
        let (before, after) = (&raw[..found.start()], &raw[found.end()..]);
        let is_plain_word = match before {
            [.., b'e'] | [b'E'] => true,
            [.., previous, b'E'] => !previous.is_ascii_alphabetic(),
            _ => false,
        };
        let separator = after.iter().take_while(|byte| b" :='\"".contains(byte)).count();
        let digits = after[separator..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let is_fraction = digits > 0 && matches!(after[separator + digits..], [b'.', b'0'..=b'9', ..]);
        &raw[found.range()] == b"rror" && is_plain_word && is_fraction
    })
}
