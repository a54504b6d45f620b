//! Finds the signatures whose fixed text is in a message.
//!
//! An automaton over thousands of anchors takes longer to build than a short log takes to scan. A sorted list
//! takes next to no time, and messages are short.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::signature::SHORTEST_ANCHOR;

/// Which signature of which card in the deck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Owner {
    pub(super) card: usize,
    pub(super) signature: usize,
}

pub(super) struct Anchor {
    pub(super) text: Cow<'static, str>,
    pub(super) owner: Owner,
}

pub(super) struct Anchors {
    /// In the order of `keys`.
    anchors: Vec<Anchor>,
    keys: Vec<u32>,
}

impl Anchors {
    pub(super) fn new(mut anchors: Vec<Anchor>) -> Self {
        anchors.sort_by_cached_key(|anchor| key(anchor.text.as_bytes()));
        let keys = anchors.iter().map(|anchor| key(anchor.text.as_bytes())).collect();
        Self { anchors, keys }
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.anchors.iter().map(|anchor| &*anchor.text)
    }

    pub(super) fn owners_in(&self, text: &str) -> BTreeSet<Owner> {
        let text = text.as_bytes();
        let mut owners = BTreeSet::new();
        for (at, start) in text.windows(SHORTEST_ANCHOR).enumerate() {
            let wanted = key(start);
            let first = self.keys.partition_point(|&key| key < wanted);
            let count = self.keys[first..].iter().take_while(|&&key| key == wanted).count();
            for anchor in &self.anchors[first..first + count] {
                if text[at..].starts_with(anchor.text.as_bytes()) {
                    owners.insert(anchor.owner);
                }
            }
        }
        owners
    }
}

/// A text's first bytes, as one number.
fn key(text: &[u8]) -> u32 {
    text[..SHORTEST_ANCHOR].iter().fold(0, |key, &byte| key << 8 | u32::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_anchors_that_overlap_or_end_the_text() {
        let owner = |card| Owner { card, signature: 0 };
        let anchors = ["out of memory", "out of range", "of mem", "ory"].into_iter().enumerate();
        let anchors = anchors.map(|(card, text)| Anchor { text: text.into(), owner: owner(card) });
        let found = Anchors::new(anchors.collect()).owners_in("é out of memory");
        assert_eq!(found, BTreeSet::from([0, 2, 3].map(owner)));
    }
}
