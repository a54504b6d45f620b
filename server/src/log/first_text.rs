//! The start of a log, where programs print their settings.

use std::borrow::Cow;
use std::sync::Arc;

pub(super) const FIRST_TEXT_BYTES: usize = 64 << 10;

/// Shared by a reader, its checkpoints and their logs.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum FirstText {
    Plain(Arc<Vec<u8>>),
    /// Complete, and compressed.
    Packed(Arc<[u8]>),
}

impl Default for FirstText {
    fn default() -> Self {
        Self::Plain(Arc::default())
    }
}

impl FirstText {
    /// Takes every piece of the log, in order.
    pub(super) fn extend(&mut self, piece: &[u8]) {
        let Self::Plain(text) = self else { return };
        let missing = FIRST_TEXT_BYTES - text.len();
        if missing > 0 {
            Arc::make_mut(text).extend_from_slice(&piece[..missing.min(piece.len())]);
        }
    }

    /// Does nothing while the text can still grow.
    pub(super) fn pack(&mut self) {
        if let Self::Plain(text) = self
            && text.len() == FIRST_TEXT_BYTES
        {
            *self = Self::Packed(lz4_flex::block::compress(text).into());
        }
    }

    pub(super) fn bytes(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Plain(text) => Cow::Borrowed(text),
            Self::Packed(packed) => {
                Cow::Owned(lz4_flex::block::decompress(packed, FIRST_TEXT_BYTES).expect("`pack` wrote it"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_at_any_time_keeps_the_text() {
        let log = "batch_size: 128\n".repeat(FIRST_TEXT_BYTES / 10).into_bytes();
        let mut first = FirstText::default();
        for piece in log.chunks(10_000) {
            first.extend(piece);
            first.pack();
        }
        assert!(matches!(&first, FirstText::Packed(packed) if packed.len() < 1000));
        assert_eq!(*first.bytes(), log[..FIRST_TEXT_BYTES]);
    }
}
