//! Answers `torchmedic/explain`, `torchmedic/search` and `torchmedic/doctor`.

use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};

use super::extension::{Doctor, Explain};
use super::to_proto::{self, Translator};
use crate::render::{self, examination};
use crate::workspace::{Annotation, Diagnostic, Engine};

const CARDS_SHOWN: usize = 5;
const THREADS_SHOWN: usize = 20;

pub(super) fn explain(request: Explain, engine: &Engine, translator: &Translator) -> Result<Value> {
    if let Some(id) = request.card {
        let advice = engine.specimen(&id).map(|specimen| render::advice_for_specimen(&specimen).markdown);
        return Ok(json!({ "markdown": advice, "findings": [] }));
    }
    let text = request.text.ok_or_else(|| Error::invalid_params("give `text` or `card`"))?;
    let diagnostics = engine.diagnose_pasted(&text);
    let mut answer = match diagnostics[..] {
        // A quotation's positions are not those of the text, so it is no finding.
        [] => cards(engine.diagnose_quotation(&text).as_slice()),
        _ => cards(&diagnostics),
    };
    let findings = diagnostics.into_iter().map(|found| translator.finding(&Annotation::in_stream(found)));
    answer["findings"] = findings.collect();
    Ok(answer)
}

pub(super) fn search(query: &str, engine: &Engine) -> Value {
    let (cards, threads) = engine.search(query, THREADS_SHOWN);
    let cards = cards.into_iter().map(|card| json!({ "id": card.id, "title": card.title }));
    let threads = threads.iter().map(|thread| thread.to_json());
    json!({ "cards": cards.collect::<Value>(), "threads": threads.collect::<Value>() })
}

pub(super) fn doctor(Doctor { environment, project }: Doctor, engine: &Engine) -> Result<Value> {
    let project = project.or_else(|| std::env::current_dir().ok());
    let examined = engine.examine(environment.as_deref(), project.as_deref());
    let examined = examined.map_err(|error| Error::invalid_params(format!("{error:#}")))?;
    let mut answer = json!(examination::Report::new(&examined));
    answer["markdown"] = examination::markdown(&examined).into();
    Ok(answer)
}

/// Those of the worst severity, and the message of the first.
fn cards(diagnostics: &[Diagnostic]) -> Value {
    let Some(worst) = diagnostics.iter().min_by_key(|diagnostic| diagnostic.severity) else {
        return json!({ "markdown": null });
    };
    let shown = diagnostics.iter().filter(|other| other.severity == worst.severity).take(CARDS_SHOWN);
    let cards: Vec<String> = shown.map(|diagnostic| render::advice(diagnostic).markdown).collect();
    json!({ "markdown": cards.join(to_proto::BETWEEN_CARDS), "explained": render::one_line(&worst.message) })
}
