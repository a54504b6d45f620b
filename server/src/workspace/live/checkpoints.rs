//! Reads an open log again from just before its first change.

use crate::log::{Log, Reader};
use crate::workspace::Engine;

const SPACING_BYTES: usize = 512 << 10;
/// Small enough to stay in the processor's cache while each search passes over it.
const CHUNK_BYTES: usize = 128 << 10;

/// The reader as it was after each whole stretch of `SPACING_BYTES`.
#[derive(Default)]
pub(super) struct Checkpoints(Vec<Reader>);

impl Checkpoints {
    pub(super) fn forget_after(&mut self, offset: usize) {
        self.0.truncate(offset / SPACING_BYTES);
    }

    pub(super) fn read(&mut self, text: &str, engine: &Engine) -> Log {
        let mut reader = self.0.last().cloned().unwrap_or_else(|| engine.reader());
        for stretch in text.as_bytes()[self.0.len() * SPACING_BYTES..].chunks(SPACING_BYTES) {
            stretch.chunks(CHUNK_BYTES).for_each(|chunk| reader.feed(chunk));
            if stretch.len() == SPACING_BYTES {
                self.0.push(reader.clone());
            }
        }
        reader.finish()
    }
}
