//! The choice of a card: by a message's wording, by the facts, or by both.

use std::cmp::Reverse;
use std::sync::Arc;

use super::card::{Card, Role, Severity};
use super::condition;
use super::deck::{Deck, Match, Values};
use super::reading::Reading;
use super::signature::{LazyPattern, Signature};
use crate::base::facts::Facts;
use crate::log::{Kind, Message, Surroundings};

/// Cards this low are about Python itself, so their advice holds in any program.
const PLAIN_PYTHON_PRIORITY: i32 = -4;

/// The fields are compared in this order, and the greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_own: bool,
    is_no_wrapper: bool,
    priority: i32,
    role: Reverse<Role>,
    line: Reverse<usize>,
}

/// What a signature's conditions are tested against.
#[derive(Clone, Copy)]
struct Evidence<'a> {
    message: &'a Message,
    surroundings: Surroundings,
    facts: &'a Facts,
    round: Round,
}

#[derive(Clone, Copy)]
enum Round {
    First,
    LastResort,
}

impl Round {
    fn admits(self, card: &Card) -> bool {
        match self {
            Self::First => !card.last_resort,
            Self::LastResort => card.last_resort || card.priority <= PLAIN_PYTHON_PRIORITY,
        }
    }
}

impl Deck {
    /// The card whose signature fits the message best.
    pub(crate) fn select(
        &self,
        message: &Message,
        surroundings: Surroundings,
        facts: &Facts,
    ) -> Option<Match> {
        self.select_by(Evidence { message, surroundings, facts, round: Round::First })
    }

    /// For a failure that [`Self::select`] has no card for. Such advice holds in any program.
    pub(crate) fn select_last_resort(&self, message: &Message, facts: &Facts) -> Option<Match> {
        self.select_by(Evidence {
            message,
            surroundings: Surroundings::PyTorch,
            facts,
            round: Round::LastResort,
        })
    }

    fn select_by(&self, evidence: Evidence) -> Option<Match> {
        let readings = readings(evidence.message);
        let best_of_each = readings.iter().filter_map(|reading| self.best_match(reading, evidence));
        // Of equals, the likeliest reading wins.
        let (_, matched) = best_of_each.rev().max_by_key(|(rank, matched)| (*rank, matched.values.len()))?;
        Some(matched)
    }

    /// Gives the match the advice of the best card that refines its own and whose condition holds.
    pub(crate) fn refine(&self, mut matched: Match, message: &Message, facts: &Facts) -> Match {
        let Some(general) = self.get(&matched.card.id) else { return matched };
        let mut best: Option<(&Arc<Card>, Values)> = None;
        for card in self.refinements_of(&general.id) {
            let standing = |card: &Card| (self.is_own(card), card.priority);
            let overrules_the_team = self.is_own(general) && !self.is_own(card);
            if overrules_the_team || best.as_ref().is_some_and(|(best, _)| standing(best) >= standing(card)) {
                continue;
            }
            let mut values = matched.values.clone();
            add_captures(&mut values, &card.extract, &readings(message)[0].text);
            values.entry("card".to_owned()).or_insert_with(|| general.id.clone());
            if condition::holds(card.when.as_deref(), general, &values, facts) {
                best = Some((card, values));
            }
        }
        matched.refinement = best.as_ref().map(|(card, _)| card.id.clone());
        matched.card = general.clone();
        if let Some((card, values)) = best {
            matched.card = Arc::new(general.refined_by(card));
            matched.values = values;
        }
        matched
    }

    /// The cards with no signature whose condition holds, highest priority first.
    pub(crate) fn matching_facts(&self, facts: &Facts) -> Vec<Arc<Card>> {
        let holds = |card: &&Arc<Card>| {
            card.is_selected_by_facts() && condition::holds(card.when.as_deref(), card, &Values::new(), facts)
        };
        let mut cards: Vec<Arc<Card>> = self.cards().iter().filter(holds).cloned().collect();
        cards.sort_by_key(|card| Reverse(card.priority));
        cards
    }

    fn best_match(&self, reading: &Reading, evidence: Evidence) -> Option<(Rank, Match)> {
        let message = evidence.message;
        let mut fitting = Vec::new();
        for (card, signature) in self.candidates(reading).filter(|(card, _)| evidence.round.admits(card)) {
            let Some(found) = signature.pattern.regex().and_then(|regex| regex.find(&reading.text)) else {
                continue;
            };
            let line = reading.line_at(found.start());
            // A line that may be no part of the message cannot turn an error into a mere warning.
            let is_stray = line >= message.certain_lines
                && (card.severity != Severity::Error || message.kind == Kind::Warning);
            if is_stray || !conditions_hold(card, signature, reading, evidence) {
                continue;
            }
            let rank = Rank {
                is_own: self.is_own(card),
                is_no_wrapper: card.role != Role::Wrapper,
                priority: card.priority,
                role: Reverse(card.role),
                line: Reverse(line),
            };
            fitting.push((rank, found, card, signature));
        }
        let (rank, found, card, signature) =
            fitting.into_iter().max_by_key(|(rank, found, ..)| (*rank, found.len()))?;
        let matched = Match {
            card: card.clone(),
            refinement: None,
            values: values(card, signature, &reading.text),
            first_line: reading.line_at(found.start()),
            last_line: reading.line_at(found.end().saturating_sub(1)),
            joint: reading.joint,
            before: reading.original_before(found.start(), &lines(message)).to_owned(),
        };
        Some((rank, matched))
    }
}

fn lines(message: &Message) -> Vec<&str> {
    message.lines.iter().map(|line| line.text.as_str()).collect()
}

fn readings(message: &Message) -> Vec<Reading> {
    let lead = if message.kind == Kind::BareLine { message.lead.as_str() } else { "" };
    Reading::all(lead, &lines(message))
}

fn conditions_hold(card: &Card, signature: &Signature, reading: &Reading, evidence: Evidence) -> bool {
    if signature.generic && evidence.surroundings != Surroundings::PyTorch {
        return false;
    }
    if signature.unless.as_ref().is_some_and(|unless| unless.is_match(&reading.text)) {
        return false;
    }
    if signature.traceback.as_ref().is_some_and(|pattern| !matches_a_frame(pattern, evidence.message)) {
        return false;
    }
    if card.when.is_none() && signature.when.is_none() {
        return true;
    }
    let values = values(card, signature, &reading.text);
    let holds = |when: &Option<String>| condition::holds(when.as_deref(), card, &values, evidence.facts);
    holds(&card.when) && holds(&signature.when)
}

fn matches_a_frame(pattern: &LazyPattern, message: &Message) -> bool {
    message.frames.iter().any(|frame| {
        pattern.is_match(&format!("{} in {}: {}", frame.path.replace('\\', "/"), frame.function, frame.code))
    })
}

fn values(card: &Card, signature: &Signature, text: &str) -> Values {
    let mut values = Values::new();
    add_captures(&mut values, std::slice::from_ref(&signature.pattern), text);
    add_captures(&mut values, &card.extract, text);
    values
}

/// The first pattern to capture a name gives its value.
fn add_captures(values: &mut Values, patterns: &[LazyPattern], text: &str) {
    for regex in patterns.iter().filter_map(LazyPattern::regex) {
        let Some(captures) = regex.captures(text) else { continue };
        for name in regex.capture_names().flatten() {
            if let Some(value) = captures.name(name) {
                values.entry(name.to_owned()).or_insert_with(|| value.as_str().to_owned());
            }
        }
    }
}
