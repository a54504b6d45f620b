//! All the cards in force, and the index that finds their signatures in a message.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::card::Card;
use super::ecosystem::ecosystem;
use super::reading::Reading;
use super::search::WordIndex;
use super::signature::Signature;
use super::similar::SimilarityIndex;
use crate::log::{Phrases, Signs, Vocabulary};

pub(crate) struct Deck {
    /// A team's own cards come first.
    cards: Vec<Arc<Card>>,
    own_cards: usize,
    phrases: Phrases,
    anchors: OnceLock<Anchors>,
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

struct Anchors {
    searcher: AhoCorasick,
    /// The card and signature of each of the searcher's patterns.
    owners: Vec<(usize, usize)>,
}

impl Deck {
    pub(crate) fn new(own: Vec<Card>) -> Self {
        let built_in: Vec<Card> = serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/cards.json")))
            .expect("the build script wrote these cards");
        let own_cards = own.len();
        let own_ids: BTreeSet<String> = own.iter().map(|card| card.id.clone()).collect();
        let kept = built_in.into_iter().filter(|card| !own_ids.contains(&card.id));
        let cards: Vec<Arc<Card>> = own.into_iter().chain(kept).map(Arc::new).collect();
        let anchors = all_anchors(&cards).map(|(anchor, _)| anchor);
        let phrases = Phrases::new(anchors.chain(ecosystem().signs.run_start_phrases()));
        Self {
            cards,
            own_cards,
            phrases,
            anchors: OnceLock::new(),
            similarity: OnceLock::new(),
            words: OnceLock::new(),
        }
    }

    pub(crate) fn cards(&self) -> &[Arc<Card>] {
        &self.cards
    }

    pub(crate) fn get(&self, id: &str) -> Option<&Arc<Card>> {
        self.cards.iter().find(|card| card.id == id)
    }

    /// Every card's best thread, then every card's second, and so on.
    pub(crate) fn cited_threads(&self) -> Vec<u64> {
        let mut cited: Vec<(usize, u64)> =
            self.cards.iter().flat_map(|card| card.threads().enumerate()).collect();
        cited.sort_unstable();
        cited.into_iter().map(|(_, thread)| thread).collect()
    }

    /// Whether the card is a team's own.
    pub(super) fn is_own(&self, card: &Card) -> bool {
        self.cards[..self.own_cards].iter().any(|own| std::ptr::eq(&**own, card))
    }

    /// The signatures whose fixed text is in the reading, each with its card.
    pub(super) fn candidates(&self, reading: &Reading) -> impl Iterator<Item = (&Arc<Card>, &Signature)> {
        let anchors = self.anchors.get_or_init(|| {
            // An automaton over the anchors' first bytes is built in a fifth of the time.
            let starts =
                all_anchors(&self.cards).map(|(anchor, _)| &anchor.as_bytes()[..anchor.len().min(6)]);
            let owners = all_anchors(&self.cards).map(|(_, owner)| owner).collect();
            let searcher = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(starts);
            Anchors { searcher: searcher.expect("the anchors fit an automaton"), owners }
        });
        let found = anchors.searcher.find_overlapping_iter(&reading.text);
        let whole = found.filter_map(|found| {
            let (card, signature) = anchors.owners[found.pattern().as_usize()];
            let is_here =
                |anchor: &String| reading.text.as_bytes()[found.start()..].starts_with(anchor.as_bytes());
            self.cards[card].signatures[signature].anchors.iter().any(is_here).then_some((card, signature))
        });
        let owners: BTreeSet<_> = whole.collect();
        owners
            .into_iter()
            .map(|(card, signature)| (&self.cards[card], &self.cards[card].signatures[signature]))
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
                .filter_map(|(_, signature)| signature.pattern.regex()?.find(&reading.text));
            found.any(|found| reading.line_at(found.start()) == 0)
        })
    }
}

fn all_anchors(cards: &[Arc<Card>]) -> impl Iterator<Item = (&str, (usize, usize))> {
    cards.iter().enumerate().flat_map(|(card_index, card)| {
        card.signatures.iter().enumerate().flat_map(move |(index, signature)| {
            signature.anchors.iter().map(move |anchor| (anchor.as_str(), (card_index, index)))
        })
    })
}
