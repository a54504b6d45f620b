//! The streaming reader.

use std::sync::Arc;

use super::Vocabulary;
use super::decode::Decoder;
use super::event::Log;
use super::excerpt::{CONTEXT_BYTES, Cutter, Excerpt, MAX_LINE_BYTES};
use super::journal::Journal;
use super::parse;
use super::sieve::{Prospect, Sieve};
use crate::base::position::Position;

/// Reads a log piece by piece. A clone is a checkpoint: it resumes from the same place.
#[derive(Clone)]
pub(crate) struct Reader {
    vocabulary: Arc<dyn Vocabulary>,
    decoder: Decoder,
    cutter: Cutter,
    first_bytes: Vec<u8>,
    journal: Journal,
}

/// Bytes that have been searched for phrases.
pub(crate) struct Chunk {
    bytes: Vec<u8>,
    has_phrase: bool,
}

impl Reader {
    pub(crate) fn new(vocabulary: Arc<dyn Vocabulary>) -> Self {
        let (decoder, first_bytes, journal) = Default::default();
        Self { vocabulary, decoder, cutter: Cutter::new(), first_bytes, journal }
    }

    /// The pieces may be cut anywhere, even inside a character.
    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        let text = self.decoder.decode(bytes);
        self.feed_text(&text, Prospect::MayHavePhrase);
    }

    /// The costliest step of reading, which needs no earlier text and so can run ahead on another thread.
    pub(crate) fn searcher(&self) -> impl Fn(Vec<u8>) -> Chunk + Send + use<> {
        let vocabulary = self.vocabulary.clone();
        move |bytes| Chunk { has_phrase: vocabulary.phrases().find(&bytes).is_some(), bytes }
    }

    /// Has the same effect as feeding the chunk's bytes.
    pub(crate) fn feed_chunk(&mut self, Chunk { bytes, has_phrase }: Chunk) {
        match memchr::memchr2(b'\n', b'\r', &bytes) {
            Some(edge) if !has_phrase && self.decoder.changes_nothing() => {
                // The first line began in an earlier chunk, so the search saw only part of it.
                self.feed(&bytes[..=edge]);
                self.feed_text(&bytes[edge + 1..], Prospect::HasNoPhrase);
            }
            _ => self.feed(&bytes),
        }
    }

    /// The log as if it ended here.
    pub(crate) fn snapshot(&self) -> Log {
        self.clone().finish()
    }

    pub(crate) fn finish(mut self) -> Log {
        let held = std::mem::take(&mut self.decoder).finish();
        self.feed_text(&held, Prospect::MayHavePhrase);
        let overlong = self.cutter.first_overlong_line.map(|line| {
            format!("line {} is longer than {} MiB and was read in pieces", line.0, MAX_LINE_BYTES >> 20)
        });
        let vocabulary = &*self.vocabulary;
        let sieve = Sieve { vocabulary, prospect: Prospect::MayHavePhrase };
        let end = self.cutter.finish(sieve, &mut recorder(&mut self.journal, &self.first_bytes, vocabulary));
        let notices = overlong.into_iter().chain(self.journal.notice()).collect();
        let passages =
            if self.journal.entries.is_empty() { Default::default() } else { self.journal.passages };
        Log { entries: self.journal.entries, passages, last_line: end.line, length: end.offset, notices }
    }

    fn feed_text(&mut self, text: &[u8], prospect: Prospect) {
        // No excerpt ends before this much has arrived, so each sees the same opening.
        let missing = CONTEXT_BYTES - self.first_bytes.len();
        self.first_bytes.extend(text.iter().take(missing));
        self.journal.passages.keep_opening(text);
        let vocabulary = &*self.vocabulary;
        let sieve = Sieve { vocabulary, prospect };
        self.cutter.feed(text, sieve, &mut recorder(&mut self.journal, &self.first_bytes, vocabulary));
    }
}

fn recorder(journal: &mut Journal, first_bytes: &[u8], vocabulary: &dyn Vocabulary) -> impl FnMut(Excerpt) {
    move |excerpt| {
        let opening = Excerpt { text: first_bytes, start: Position::START };
        let entries = parse::entries(&excerpt, &opening, vocabulary);
        journal.passages.keep_around(&entries, &excerpt);
        entries.into_iter().for_each(|entry| journal.add(entry));
    }
}
