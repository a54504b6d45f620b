//! Proves a card: its examples select it, its near misses do not, and its advice renders.

use std::sync::Arc;

use crate::base::facts::Facts;
use crate::base::markdown;
use crate::cards::{self, Card, CardError, Deck, Match, Scene, Severity, Values};
use crate::log::Reader;
use crate::triage::{self, Failure};

/// Leaves room on one screen for the source line, the links and a forum answer.
const MAX_BODY_CHARACTERS: usize = 1700;

/// What a card's advice is written with.
#[derive(Default)]
struct Material {
    values: Values,
    facts: Facts,
}

pub(crate) fn mistakes(card: &Card, deck: &Arc<Deck>) -> Vec<CardError> {
    let mut complaints = Vec::new();
    let mut materials = vec![Material::default()];
    let examples = scenes(&card.examples, &card.examples_with_facts);
    if examples.is_empty() && !card.signatures.is_empty() {
        complaints.push("a card with signatures needs an example".to_owned());
    } else if examples.is_empty() && (card.when.is_some() || !card.refines.is_empty()) {
        complaints.push("a card that facts select needs an example".to_owned());
    }
    for (verb, ids) in [("explains", &card.explains), ("refines", &card.refines)] {
        for unknown in ids.iter().filter(|id| deck.get(id).is_none()) {
            complaints.push(format!("it {verb} {unknown:?}, which is no card's id"));
        }
    }
    for example in &examples {
        match try_example(card, example, deck) {
            Ok(material) => materials.push(material),
            Err(selected) => {
                complaints.push(format!("the example {} selects {selected:?}", quote(example)));
                complaints.extend(cards::condition_mistakes(card, &Values::new(), &example.facts));
            }
        }
    }
    for near_miss in scenes(&card.near_misses, &card.near_misses_with_facts) {
        if is_selected_at_all(card, &near_miss, deck) {
            complaints.push(format!("the near miss {} selects this card", quote(&near_miss)));
        }
    }
    for Material { values, facts } in &materials {
        complaints.extend(cards::condition_mistakes(card, values, facts));
    }
    let mut mistakes: Vec<CardError> =
        complaints.into_iter().map(|message| CardError { line: 1, message }).collect();
    mistakes.extend(materials.iter().filter_map(|material| advice_mistake(card, material)));
    mistakes.dedup();
    mistakes
}

fn scenes(logs: &[String], with_facts: &[Scene]) -> Vec<Scene> {
    let plain = logs.iter().map(|log| Scene { log: log.clone(), facts: Facts::default() });
    plain.chain(with_facts.iter().cloned()).collect()
}

/// If the example does not select the card and it alone, the error has the ids that it does select.
fn try_example(card: &Card, example: &Scene, deck: &Arc<Deck>) -> Result<Material, Vec<String>> {
    if card.is_selected_by_facts() {
        let selected: Vec<String> =
            deck.matching_facts(&example.facts).iter().map(|card| card.id.clone()).collect();
        if !selected.contains(&card.id) {
            return Err(selected);
        }
        return Ok(Material { values: Values::new(), facts: example.facts.clone() });
    }
    let failures = failures_in(example, deck);
    if let Some(worst) = failures.iter().min_by_key(|failure| failure.severity)
        && let Some(matched) = &worst.matched
        && is_of(matched, card)
        && is_alone(&failures)
    {
        return Ok(Material { values: matched.values.clone(), facts: worst.facts.clone() });
    }
    Err(failures.iter().map(|failure| card_id(failure).to_owned()).collect())
}

fn is_selected_at_all(card: &Card, scene: &Scene, deck: &Arc<Deck>) -> bool {
    if card.is_selected_by_facts() {
        return try_example(card, scene, deck).is_ok();
    }
    failures_in(scene, deck).iter().flat_map(|failure| &failure.matched).any(|matched| is_of(matched, card))
}

fn advice_mistake(card: &Card, material: &Material) -> Option<CardError> {
    match cards::fill(card, &material.values, &material.facts) {
        Ok(body) if body.chars().count() > MAX_BODY_CHARACTERS => Some(CardError {
            line: card.body_line,
            message: format!("the advice is over {MAX_BODY_CHARACTERS} characters"),
        }),
        result => result.err(),
    }
}

/// The end of a traceback tells it from the card's other examples.
fn quote(scene: &Scene) -> String {
    let text = match scene.log.trim().lines().last() {
        Some(last_line) => last_line.to_owned(),
        None => serde_json::to_string(&scene.facts).unwrap_or_default(),
    };
    format!("{:?}", markdown::clipped(&text, 90))
}

fn is_of(matched: &Match, card: &Card) -> bool {
    matched.card.id == card.id || matched.refinement.as_ref() == Some(&card.id)
}

fn failures_in(scene: &Scene, deck: &Arc<Deck>) -> Vec<Failure> {
    let mut failures = failures(&scene.log, deck);
    for failure in &mut failures {
        failure.facts.extend(scene.facts.clone());
        failure.reconsider(deck);
    }
    failures
}

/// How the card's first example matches it.
pub(crate) fn first_example(card: &Card, deck: &Arc<Deck>) -> Option<(String, Match)> {
    let mut failures = failures(card.examples.first()?, deck).into_iter();
    failures
        .find_map(|failure| Some((failure.message, failure.matched.filter(|matched| is_of(matched, card))?)))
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
    failure
        .matched
        .as_ref()
        .map_or("no card", |matched| matched.refinement.as_ref().unwrap_or(&matched.card.id))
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
