//! All the cards in force, and the choice of one for a message.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::card::{Card, Role, Severity};
use super::ecosystem::ecosystem;
use super::reading::Reading;
use super::signature::Signature;
use super::similar::SimilarityIndex;
use crate::log::{Kind, Message, Phrases, Signs, Surroundings, Vocabulary};

pub(crate) struct Deck {
    /// A team's own cards come first.
    cards: Vec<Arc<Card>>,
    own_cards: usize,
    phrases: Phrases,
    anchors: OnceLock<Anchors>,
    pub(super) similarity: OnceLock<SimilarityIndex>,
}

/// A card's named captures.
pub(crate) type Values = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub(crate) struct Match {
    pub(crate) card: Arc<Card>,
    pub(crate) values: Values,
    /// Which of the message's lines the signature starts and ends on.
    pub(crate) first_line: usize,
    pub(crate) last_line: usize,
    /// What joins those lines: nothing if they are rows of one wrapped line, else a space.
    pub(crate) joint: &'static str,
    /// What stands before the match on its line.
    pub(crate) before: String,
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
        Self { cards, own_cards, phrases, anchors: OnceLock::new(), similarity: OnceLock::new() }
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

    /// The card whose signature fits the message best.
    pub(crate) fn select(&self, message: &Message, surroundings: Surroundings) -> Option<Match> {
        let lines: Vec<&str> = message.lines.iter().map(|line| line.text.as_str()).collect();
        let lead = if message.kind == Kind::BareLine { message.lead.as_str() } else { "" };
        let readings = Reading::all(lead, &lines);
        let best_of_each = readings.iter().filter_map(|reading| {
            let candidates = self.candidates(reading).filter_map(|(index, signature)| {
                let captures = signature.pattern.regex()?.captures(&reading.text)?;
                let (card, found) = (&self.cards[index], captures.get_match());
                let line = reading.line_at(found.start());
                // A line that may be no part of the message cannot turn an error into a mere warning.
                let is_stray = line >= message.certain_lines
                    && (card.severity != Severity::Error || message.kind == Kind::Warning);
                let holds = !is_stray && conditions_hold(signature, message, reading, surroundings);
                let is_own = index < self.own_cards;
                let rank =
                    (is_own, card.role != Role::Wrapper, card.priority, Reverse(card.role), Reverse(line));
                holds.then_some((rank, found.len(), card, signature, captures))
            });
            let (rank, _, card, signature, captures) =
                candidates.max_by_key(|&(rank, length, ..)| (rank, length))?;
            let found = captures.get_match();
            let matched = Match {
                card: card.clone(),
                values: values(card, signature, &reading.text),
                first_line: reading.line_at(found.start()),
                last_line: reading.line_at(found.end().saturating_sub(1)),
                joint: reading.joint,
                before: reading.original_before(found.start(), &lines).to_owned(),
            };
            Some((rank, matched))
        });
        best_of_each
            .rev()
            .max_by_key(|(rank, matched)| (*rank, matched.values.len()))
            .map(|(_, matched)| matched)
    }

    /// The signatures whose fixed text is in the reading, each with its card's index.
    fn candidates(&self, reading: &Reading) -> impl Iterator<Item = (usize, &Signature)> {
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
        owners.into_iter().map(|(card, signature)| (card, &self.cards[card].signatures[signature]))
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

fn conditions_hold(
    signature: &Signature,
    message: &Message,
    reading: &Reading,
    surroundings: Surroundings,
) -> bool {
    let mut frames = (message.frames.iter())
        .map(|frame| format!("{} in {}: {}", frame.path.replace('\\', "/"), frame.function, frame.code));
    (!signature.generic || surroundings == Surroundings::PyTorch)
        && !signature.unless.as_ref().is_some_and(|unless| unless.is_match(&reading.text))
        && signature.traceback.as_ref().is_none_or(|traceback| frames.any(|frame| traceback.is_match(&frame)))
}

/// The first pattern to capture a name gives its value.
fn values(card: &Card, signature: &Signature, text: &str) -> Values {
    let mut values = Values::new();
    for regex in
        std::iter::once(&signature.pattern).chain(&card.extract).filter_map(|pattern| pattern.regex())
    {
        let Some(captures) = regex.captures(text) else { continue };
        for name in regex.capture_names().flatten() {
            if let Some(value) = captures.name(name) {
                values.entry(name.to_owned()).or_insert_with(|| value.as_str().to_owned());
            }
        }
    }
    values
}
