//! Reads an open log again from just before its first change.

use crate::log::{Log, Reader};
use crate::workspace::Engine;

const SPACING_BYTES: usize = 512 << 10;
/// Small enough to stay in the processor's cache while each search passes over it.
const CHUNK_BYTES: usize = 128 << 10;

/// The reader as it was after each whole stretch of `SPACING_BYTES`, and at the end, where logs grow.
#[derive(Default)]
pub(super) struct Checkpoints(Vec<Checkpoint>);

#[derive(Clone)]
struct Checkpoint {
    /// Never zero, so that forgetting all of a text forgets every reader.
    offset: usize,
    reader: Reader,
}

impl Checkpoints {
    pub(super) fn forget_after(&mut self, offset: usize) {
        self.0.retain(|checkpoint| checkpoint.offset <= offset);
    }

    pub(super) fn read(&mut self, text: &str, engine: &Engine) -> Log {
        let former_end = self.0.pop_if(|last| !last.offset.is_multiple_of(SPACING_BYTES));
        let Checkpoint { mut offset, mut reader } = match former_end.or_else(|| self.0.last().cloned()) {
            Some(checkpoint) => checkpoint,
            None => Checkpoint { offset: 0, reader: engine.reader() },
        };
        while offset < text.len() {
            let chunk_end = (offset + 1).next_multiple_of(CHUNK_BYTES).min(text.len());
            reader.feed(&text.as_bytes()[offset..chunk_end]);
            offset = chunk_end;
            if offset.is_multiple_of(SPACING_BYTES) || offset == text.len() {
                self.0.push(Checkpoint { offset, reader: reader.clone() });
            }
        }
        reader.finish()
    }
}
