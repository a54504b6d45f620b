//! Answers `torchmedic/explain` and `torchmedic/search`.

use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};

use super::annotation::Annotation;
use super::extension::Explain;
use super::to_proto;
use crate::threads::Resolution;
use crate::workspace::card_check;
use crate::workspace::engine::Engine;

const CARDS_SHOWN: usize = 5;
const THREADS_SHOWN: usize = 20;

pub(super) fn explain(request: Explain, engine: &Engine) -> Result<Value> {
    if let Some(id) = request.card {
        let advice = engine.deck.get(&id).map(|card| {
            let example = card_check::first_example(card, &engine.deck);
            engine.explain(card, &example.map(|(_, matched)| matched.values).unwrap_or_default()).markdown
        });
        return Ok(json!({ "markdown": advice, "findings": [] }));
    }
    let text = request.text.ok_or_else(|| Error::invalid_params("give `text` or `card`"))?;
    let findings = engine.diagnose_text("text", &text).findings;
    let worst = findings.iter().map(|finding| finding.severity).min();
    let shown = findings.iter().filter(|finding| Some(finding.severity) == worst).take(CARDS_SHOWN);
    let cards: Vec<&str> = shown.map(|finding| finding.advice.as_str()).collect();
    let markdown = worst.map(|_| cards.join(to_proto::BETWEEN_CARDS));
    let placed = findings.into_iter().map(|finding| to_proto::finding(&Annotation::in_stream(finding), None));
    Ok(json!({ "markdown": markdown, "findings": placed.collect::<Value>() }))
}

pub(super) fn search(query: &str, engine: &Engine) -> Value {
    let (cards, threads) = engine.search(query, THREADS_SHOWN);
    let cards = cards.into_iter().map(|card| json!({ "id": card.id, "title": card.title }));
    let threads = threads.iter().map(Resolution::to_json);
    json!({ "cards": cards.collect::<Value>(), "threads": threads.collect::<Value>() })
}
