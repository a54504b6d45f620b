//! The cards that ship in the binary. A run needs few of them, so each is decoded when it is first asked for.

use std::sync::{Arc, OnceLock};

use super::card::Card;

/// What must be known of a card without decoding it. The build script writes these.
pub(super) struct PackedCard {
    pub(super) id: &'static str,
    pub(super) refines: &'static [&'static str],
    /// Each with the index of its signature.
    pub(super) anchors: &'static [(&'static str, usize)],
    json: &'static str,
}

pub(super) static PACKED_CARDS: &[PackedCard] = &include!(concat!(env!("OUT_DIR"), "/cards.rs"));

pub(super) struct BuiltInCard {
    pub(super) packed: &'static PackedCard,
    decoded: OnceLock<Arc<Card>>,
}

impl BuiltInCard {
    pub(super) fn new(packed: &'static PackedCard) -> Self {
        Self { packed, decoded: OnceLock::new() }
    }

    pub(super) fn card(&self) -> &Arc<Card> {
        let decode = || serde_json::from_str(self.packed.json).expect("the build script wrote this card");
        self.decoded.get_or_init(decode)
    }
}
