//! Proves a card: its examples select it, its near misses do not, and its advice renders.

use std::sync::Arc;

use crate::base::facts::Facts;
use crate::base::markdown;
use crate::cards::{Card, CardError, Deck, Match, Severity, Values};
use crate::log::Reader;
use crate::triage::{self, Failure};

/// Leaves room on one screen for the source line, the links and a forum answer.
const MAX_BODY_CHARACTERS: usize = 1700;

pub(crate) fn mistakes(card: &Card, deck: &Arc<Deck>) -> Vec<CardError> {
    let mut mistakes = Vec::new();
    let mut complain = |message| mistakes.push(CardError { line: 1, message });
    let quote = |text: &str| format!("{:?}", markdown::clipped(text.trim(), 90));
    let mut value_sets = vec![Values::new()];
    if card.examples.is_empty() && !card.signatures.is_empty() {
        complain("a card with signatures needs an example".to_owned());
    }
    for unknown in card.explains.iter().filter(|id| deck.get(id).is_none()) {
        complain(format!("it explains {unknown:?}, which is no card's id"));
    }
    for example in &card.examples {
        let failures = failures(example, deck);
        let selected: Vec<&str> = failures.iter().map(card_id).collect();
        match failures
            .iter()
            .min_by_key(|failure| failure.severity)
            .and_then(|failure| failure.matched.as_ref())
        {
            Some(matched) if matched.card.id == card.id && is_alone(&failures) => {
                value_sets.push(matched.values.clone())
            }
            _ => complain(format!("the example {} selects {selected:?}", quote(example))),
        }
    }
    for near_miss in &card.near_misses {
        if failures(near_miss, deck).iter().any(|failure| card_id(failure) == card.id) {
            complain(format!("the near miss {} selects this card", quote(near_miss)));
        }
    }
    mistakes.extend(value_sets.iter().filter_map(|values| {
        match crate::cards::fill(card, values, &Facts::default()) {
            Ok(body) if body.chars().count() > MAX_BODY_CHARACTERS => Some(CardError {
                line: card.body_line,
                message: format!("the advice is over {MAX_BODY_CHARACTERS} characters"),
            }),
            result => result.err(),
        }
    }));
    mistakes.dedup();
    mistakes
}

/// How the card's first example matches it.
pub(crate) fn first_example(card: &Card, deck: &Arc<Deck>) -> Option<(String, Match)> {
    let mut failures = failures(card.examples.first()?, deck).into_iter();
    failures.find_map(|failure| {
        Some((failure.message, failure.matched.filter(|matched| matched.card.id == card.id)?))
    })
}

fn failures(text: &str, deck: &Arc<Deck>) -> Vec<Failure> {
    let mut reader = Reader::new(deck.clone());
    reader.feed(text.as_bytes());
    triage::failures(&[("", &reader.finish())], deck)
}

fn is_alone(failures: &[Failure]) -> bool {
    failures.len() == 1 || failures.iter().filter(|failure| failure.severity == Severity::Error).count() == 1
}

fn card_id(failure: &Failure) -> &str {
    failure.matched.as_ref().map_or("no card", |matched| &matched.card.id)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn advice_for(message: &str) -> String {
        let deck = Arc::new(Deck::new(Vec::new()));
        let matched = failures(message, &deck).remove(0).matched.unwrap();
        crate::cards::fill(&matched.card, &matched.values, &Facts::default()).unwrap()
    }

    #[test]
    fn advice_reads_the_numbers() {
        let out_of_memory = |asked, free, allocated, reserved| {
            format!(
                "RuntimeError: CUDA out of memory. Tried to allocate {asked} GiB (GPU 0; 16.00 GiB total capacity; {allocated} GiB already allocated; {free} GiB free; {reserved} GiB reserved in total by PyTorch)"
            )
        };
        let channels = |input, got| {
            format!(
                "RuntimeError: Given groups=1, weight of size [8, 3, 3, 3], expected input[{input}] to have 3 channels, but got {got} channels instead"
            )
        };
        for (message, expected) in [
            (out_of_memory(1.0, 0.5, 14.9, 15.0), "The GPU is full"),
            (out_of_memory(2.0, 0.5, 9.0, 15.0), "**6.00 GiB** lies idle"),
            (out_of_memory(1.0, 0.5, 2.0, 2.5), "another process, holds **13.00 GiB**"),
            (out_of_memory(40.0, 14.0, 1.0, 1.5), "One tensor needs **40.00 GiB**"),
            (channels("2, 4, 64, 64", 4), "RGBA"),
            (
                "WeightsUnpickler error: Unsupported global: GLOBAL a.B was not an allowed global".to_owned(),
                "`a.B`.\n\n**Fix:**",
            ),
            (channels("2, 64, 64, 3", 64), "permute"),
            (
                "RuntimeError: The NVIDIA driver on your system is too old (found version 11040).".to_owned(),
                "11.4",
            ),
            ("_pickle.UnpicklingError: invalid load key, 'v'.".to_owned(), "LFS"),
            ("_pickle.UnpicklingError: invalid load key, '<'.".to_owned(), "HTML"),
        ] {
            let advice = advice_for(&message);
            assert!(advice.contains(expected), "{message}\n{advice}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_scrambled_card_loads_or_names_a_line(
            edits in proptest::collection::vec((any::<proptest::sample::Index>(), 0..30_usize, "[]\\[{}%'\"`+=(|*?\\\\\né0 ]{0,4}"), 1..4),
        ) {
            let mut text: Vec<char> = include_str!("../../../corpus/cards/shapes/matmul-shape-mismatch.md").chars().collect();
            for (place, length, insertion) in edits {
                let start = place.index(text.len());
                text.splice(start..text.len().min(start + length), insertion.chars());
            }
            let text = String::from_iter(text);
            let values = ["rows", "got", "expected", "out"].map(|name| (name.to_owned(), "0".to_owned()));
            if let Err(error) = crate::cards::parse("card", &text).and_then(|card| crate::cards::fill(&card, &values.into(), &Facts::default())) {
                prop_assert!((1..=text.lines().count() + 1).contains(&error.line) && !error.message.is_empty());
            }
        }
    }

    #[test]
    fn every_built_in_card_is_sound() {
        let deck = Arc::new(Deck::new(Vec::new()));
        let of_card = |card: &Arc<Card>| {
            let id = card.id.clone();
            mistakes(card, &deck).into_iter().map(move |mistake| format!("{id}:{mistake}"))
        };
        let found: Vec<String> = deck.cards().iter().flat_map(of_card).collect();
        assert!(found.is_empty(), "{}", found.join("\n"));
    }
}
