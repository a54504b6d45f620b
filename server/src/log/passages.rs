//! Keeps, in bounded memory, the healthy output that can tell about a failure: how the log opens, and the
//! text around each entry. It costs the lines between them nothing.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use encoding_rs::UTF_8;

use super::event::Entry;
use super::excerpt::{CONTEXT_BYTES, Excerpt};
use super::first_text::{FIRST_TEXT_BYTES, FirstText};

/// How much of an excerpt in which a further run starts is kept.
const RUN_START_BYTES: usize = 16 << 10;
const MAX_PASSAGES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Passages {
    pub(super) first: FirstText,
    /// In order, and without overlap.
    later: Vec<Passage>,
}

#[derive(Clone, Debug, PartialEq)]
struct Passage {
    offset: u64,
    text: Arc<[u8]>,
}

impl Passages {
    /// Each passage with its byte offset in the log, in order.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (u64, Cow<'_, str>)> {
        let first = self.first.bytes();
        let first = Cow::Owned(as_text(whole_lines(&first)).into_owned());
        let later = self.later.iter().map(|passage| (passage.offset, as_text(&passage.text)));
        std::iter::once((0, first)).chain(later)
    }

    /// Takes an excerpt and the entries that were found in it.
    pub(super) fn keep_around(&mut self, entries: &[Entry], excerpt: &Excerpt) {
        let base = excerpt.start.offset.0;
        for entry in entries {
            match entry {
                Entry::RunStart(_) => self.keep(base..base + RUN_START_BYTES as u64, excerpt),
                Entry::Event(event) => {
                    for edge in [event.extent.start.offset.0, event.extent.end.offset.0] {
                        self.keep(
                            edge.saturating_sub(CONTEXT_BYTES as u64)..edge + CONTEXT_BYTES as u64,
                            excerpt,
                        );
                    }
                }
            }
        }
    }

    /// Keeps as much of `wanted` as the excerpt holds and is not kept yet, up to the end of its last line.
    fn keep(&mut self, wanted: Range<u64>, excerpt: &Excerpt) {
        let base = excerpt.start.offset.0;
        let kept_until = self.later.last().map_or(0, |last| last.offset + last.text.len() as u64);
        let start = wanted.start.max(base).max(kept_until);
        let end = wanted.end.min(base + excerpt.text.len() as u64);
        if start >= end || end <= (FIRST_TEXT_BYTES - CONTEXT_BYTES) as u64 {
            return;
        }
        let mut text = &excerpt.text[(start - base) as usize..(end - base) as usize];
        if end == wanted.end {
            text = up_to_last_break(text);
        }
        if self.later.len() == MAX_PASSAGES {
            // The first and the last tell most.
            self.later.remove(MAX_PASSAGES / 4);
        }
        self.later.push(Passage { offset: start, text: text.into() });
    }
}

fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode_without_bom_handling(bytes).0
}

fn whole_lines(opening: &[u8]) -> &[u8] {
    if opening.len() < FIRST_TEXT_BYTES { opening } else { up_to_last_break(opening) }
}

/// A line that is cut could turn a batch size of 128 into 1.
fn up_to_last_break(text: &[u8]) -> &[u8] {
    &text[..memchr::memrchr2(b'\n', b'\r', text).map_or(0, |edge| edge + 1)]
}
