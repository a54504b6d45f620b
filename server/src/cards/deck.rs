//! All the cards in force, and the index that finds their signatures in a message.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::anchors::{Anchor, Anchors, Owner};
use super::built_in::{BuiltInCard, PACKED_CARDS};
use super::card::Card;
use super::ecosystem::ecosystem;
use super::reading::Reading;
use super::search::WordIndex;
use super::signature::Signature;
use super::similar::SimilarityIndex;
use crate::log::{Phrases, Signs, Vocabulary};

pub(crate) struct Deck {
    own: Vec<Arc<Card>>,
    /// Those that no card of the team replaces.
    built_in: Vec<BuiltInCard>,
    all: OnceLock<Vec<Arc<Card>>>,
    phrases: Phrases,
    anchors: Anchors,
    pub(super) similarity: OnceLock<SimilarityIndex>,
    pub(super) words: OnceLock<WordIndex>,
}

/// A card's named captures.
pub(crate) type Values = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub(crate) struct Match {
    pub(crate) card: Arc<Card>,
    /// The id of the card whose advice `card` now has, if it was refined.
    pub(crate) refinement: Option<String>,
    pub(crate) values: Values,
    /// Which of the message's lines the signature starts and ends on.
    pub(crate) first_line: usize,
    pub(crate) last_line: usize,
    /// What joins those lines: nothing if they are rows of one wrapped line, else a space.
    pub(crate) joint: &'static str,
    /// What stands before the match on its line.
    pub(crate) before: String,
}

impl Match {
    /// For a finding that rests on many lines, and so on no one signature.
    pub(crate) fn without_signature(card: Arc<Card>, values: Values) -> Self {
        Self {
            card,
            refinement: None,
            values,
            first_line: 0,
            last_line: 0,
            joint: " ",
            before: String::new(),
        }
    }
}

impl Deck {
    pub(crate) fn new(own: Vec<Card>) -> Self {
        let own: Vec<Arc<Card>> = own.into_iter().map(Arc::new).collect();
        let kept = PACKED_CARDS.iter().filter(|packed| own.iter().all(|card| card.id != packed.id));
        let built_in: Vec<BuiltInCard> = kept.map(BuiltInCard::new).collect();
        let anchors = Anchors::new(all_anchors(&own, &built_in));
        let phrases = Phrases::new(anchors.texts().chain(ecosystem().signs.run_start_phrases()));
        Self {
            own,
            built_in,
            all: OnceLock::new(),
            phrases,
            anchors,
            similarity: OnceLock::new(),
            words: OnceLock::new(),
        }
    }

    /// A team's own cards come first. This decodes every card, which takes some milliseconds.
    pub(crate) fn cards(&self) -> &[Arc<Card>] {
        self.all.get_or_init(|| (0..self.size()).map(|index| self.card_at(index).clone()).collect())
    }

    pub(crate) fn size(&self) -> usize {
        self.own.len() + self.built_in.len()
    }

    pub(crate) fn get(&self, id: &str) -> Option<&Arc<Card>> {
        let built_in = || self.built_in.iter().find(|card| card.packed.id == id).map(BuiltInCard::card);
        self.own.iter().find(|card| card.id == id).or_else(built_in)
    }

    /// The cards that can replace the advice of the one with this id.
    pub(crate) fn refinements_of(&self, id: &str) -> Vec<&Arc<Card>> {
        let own = self.own.iter().filter(|card| card.refines.iter().any(|refined| refined == id));
        let built_in = self.built_in.iter().filter(|card| card.packed.refines.contains(&id));
        own.chain(built_in.map(BuiltInCard::card)).collect()
    }

    /// The cards that have a signature whose fixed text is in `text`.
    pub(crate) fn cards_anchored_in(&self, text: &str) -> Vec<&Arc<Card>> {
        self.anchors.owners_in(text).into_iter().map(|owner| self.card_at(owner.card)).collect()
    }

    /// Every card's best thread, then every card's second, and so on.
    pub(crate) fn cited_threads(&self) -> Vec<u64> {
        let mut cited: Vec<(usize, u64)> =
            self.cards().iter().flat_map(|card| card.threads().enumerate()).collect();
        cited.sort_unstable();
        cited.into_iter().map(|(_, thread)| thread).collect()
    }

    /// Whether the card is a team's own.
    pub(super) fn is_own(&self, card: &Card) -> bool {
        self.own.iter().any(|own| std::ptr::eq(&**own, card))
    }

    /// The signatures whose fixed text is in the reading, each with its card.
    pub(super) fn candidates(&self, reading: &Reading) -> impl Iterator<Item = (&Arc<Card>, &Signature)> {
        self.anchors.owners_in(&reading.text).into_iter().map(|owner| {
            let card = self.card_at(owner.card);
            (card, &card.signatures[owner.signature])
        })
    }

    fn card_at(&self, index: usize) -> &Arc<Card> {
        match self.own.get(index) {
            Some(own) => own,
            None => self.built_in[index - self.own.len()].card(),
        }
    }
}

impl Vocabulary for Deck {
    fn signs(&self) -> &Signs {
        &ecosystem().signs
    }

    fn phrases(&self) -> &Phrases {
        &self.phrases
    }

    fn knows(&self, lead: &str, lines: &[&str]) -> bool {
        Reading::all(lead, lines).iter().any(|reading| {
            let mut found = self
                .candidates(reading)
                .filter(|(card, _)| !card.last_resort)
                .filter_map(|(_, signature)| signature.pattern.regex()?.find(&reading.text));
            found.any(|found| reading.line_at(found.start()) == 0)
        })
    }
}

fn all_anchors(own: &[Arc<Card>], built_in: &[BuiltInCard]) -> Vec<Anchor> {
    let mut anchors = Vec::new();
    for (card, own) in own.iter().enumerate() {
        for (signature, written) in own.signatures.iter().enumerate() {
            let owner = Owner { card, signature };
            anchors.extend(written.anchors.iter().map(|text| Anchor { text: text.clone().into(), owner }));
        }
    }
    for (card, built_in) in (own.len()..).zip(built_in) {
        for &(text, signature) in built_in.packed.anchors {
            anchors.push(Anchor { text: text.into(), owner: Owner { card, signature } });
        }
    }
    anchors
}
