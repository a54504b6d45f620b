//! The streaming reader.

use std::sync::Arc;

use super::Vocabulary;
use super::decode::Decoder;
use super::event::Log;
use super::excerpt::{Cutter, MAX_LINE_BYTES};
use super::record::Record;
use super::sieve::{PhraseSearch, Sieve};

/// Text is gone over several times, so this much is taken at once: it stays in the processor's cache.
const PIECE_BYTES: usize = 256 << 10;

/// Reads a log piece by piece. A clone is a checkpoint: it resumes from the same place.
#[derive(Clone)]
pub(crate) struct Reader {
    vocabulary: Arc<dyn Vocabulary>,
    decoder: Decoder,
    cutter: Cutter,
    record: Record,
}

/// Bytes that have been searched for phrases.
pub(crate) struct Chunk {
    bytes: Vec<u8>,
    has_phrase: bool,
}

impl Reader {
    pub(crate) fn new(vocabulary: Arc<dyn Vocabulary>) -> Self {
        Self { vocabulary, decoder: Decoder::default(), cutter: Cutter::new(), record: Record::default() }
    }

    /// The pieces may be cut anywhere, even inside a character.
    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        let text = self.decoder.decode(bytes);
        self.feed_text(&text, PhraseSearch::Needed);
    }

    /// The costliest step of reading, which needs no earlier text and so can run ahead on another thread.
    pub(crate) fn searcher(&self) -> impl Fn(Vec<u8>) -> Chunk + Send + use<> {
        let vocabulary = self.vocabulary.clone();
        move |bytes| Chunk { has_phrase: vocabulary.phrases().find(&bytes).is_some(), bytes }
    }

    /// Has the same effect as feeding the chunk's bytes, and hands them back.
    pub(crate) fn feed_chunk(&mut self, Chunk { bytes, has_phrase }: Chunk) -> Vec<u8> {
        match memchr::memchr2(b'\n', b'\r', &bytes) {
            Some(edge) if !has_phrase && self.decoder.changes_nothing() => {
                // The first line began in an earlier chunk, so the search saw only part of it.
                self.feed(&bytes[..=edge]);
                self.feed_text(&bytes[edge + 1..], PhraseSearch::FoundNone);
            }
            _ => self.feed(&bytes),
        }
        bytes
    }

    /// Gives back memory while no text arrives, which adds up over hundreds of watched logs.
    pub(crate) fn shrink(&mut self) {
        // A clone has no spare capacity.
        *self = self.clone();
        self.record.pack();
    }

    /// The log as if it ended here.
    pub(crate) fn snapshot(&self) -> Log {
        self.clone().finish()
    }

    pub(crate) fn finish(mut self) -> Log {
        let held = std::mem::take(&mut self.decoder).finish();
        self.feed_text(&held, PhraseSearch::Needed);
        let overlong = self.cutter.first_overlong_line.map(|line| {
            format!("line {} is longer than {} MiB and was read in pieces", line.0, MAX_LINE_BYTES >> 20)
        });
        let vocabulary = &*self.vocabulary;
        let sieve = Sieve { vocabulary, phrase_search: PhraseSearch::Needed };
        let rest = self.cutter.finish(sieve, &mut |excerpt| self.record.add(&excerpt, vocabulary));
        self.record.finish(&rest, overlong.into_iter().collect())
    }

    fn feed_text(&mut self, text: &[u8], phrase_search: PhraseSearch) {
        self.record.keep_opening(text);
        let vocabulary = &*self.vocabulary;
        let sieve = Sieve { vocabulary, phrase_search };
        for piece in text.chunks(PIECE_BYTES) {
            self.cutter.feed(piece, sieve, &mut |excerpt| self.record.add(&excerpt, vocabulary));
            let read = self.record.losses.read_blocks(&self.cutter.settled());
            self.cutter.forget(read);
        }
    }
}
