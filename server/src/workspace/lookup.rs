//! Cards and threads that are asked for by id or by words, with no run behind them.

use std::path::Path;
use std::sync::Arc;

use super::card_check;
use super::diagnostic::Diagnostic;
use super::engine::{Engine, RunContext};
use super::sources::Sources;
use crate::base::pattern::pattern;
use crate::cards::{Card, Deck, Values};
use crate::host::files;
use crate::threads::FoundThread;
use crate::triage;

const MAX_QUOTATIONS: usize = 50;

/// A card with the values of its first example.
pub(crate) struct Specimen {
    pub(crate) card: Arc<Card>,
    /// The example's message.
    pub(crate) example: Option<String>,
    pub(crate) values: Values,
    pub(crate) threads: Vec<FoundThread>,
}

pub(crate) struct CheckedCards {
    pub(crate) checked: usize,
    /// One line each, with file and line.
    pub(crate) problems: Vec<String>,
}

impl Engine {
    pub(crate) fn specimen(&self, id: &str) -> Option<Specimen> {
        let card = self.deck.get(id)?.clone();
        let (example, matched) = card_check::first_example(&card, &self.deck).unzip();
        let values = matched.map(|matched| matched.values).unwrap_or_default();
        Some(Specimen { threads: self.threads("", Some(&card)), card, example, values })
    }

    /// For text that has no run behind it.
    pub(crate) fn diagnose_pasted(&self, text: &str) -> Vec<Diagnostic> {
        self.diagnose_text("text", text, &RunContext::live(None), &Sources::default()).diagnostics
    }

    /// The first error that a sentence quotes. The reader passes over those in a log.
    pub(crate) fn diagnose_quotation(&self, prose: &str) -> Option<Diagnostic> {
        let quoted = pattern!(r#"`([^`\n]+)`|"([^\n]+)"|“([^”\n]+)”|\B'([^\n]+)'\B"#).captures_iter(prose);
        let quoted = quoted.filter_map(|groups| groups.iter().skip(1).flatten().next());
        let from_its_type = pattern!(r"\b[\w.]*(?:Error|Exception|Warning): .*").find_iter(prose);
        for candidate in quoted.chain(from_its_type).take(MAX_QUOTATIONS) {
            let diagnostics = self.diagnose_pasted(candidate.as_str());
            if let Some(worst) = diagnostics.into_iter().min_by_key(|diagnostic| diagnostic.severity) {
                return Some(worst);
            }
        }
        None
    }

    /// The cards and threads for plain words, an error or a pasted log, best first.
    pub(crate) fn search(&self, query: &str, limit: usize) -> (Vec<&Card>, Vec<FoundThread>) {
        let mut reader = self.reader();
        reader.feed(query.as_bytes());
        let failures = triage::failures(&[("", &reader.finish())], &self.deck);
        let failure = failures.iter().min_by_key(|failure| failure.severity);
        let words = match failure {
            // Of a pasted log, what to look for is the message of its cause.
            Some(failure) if query.trim().contains('\n') => &failure.message,
            _ => query,
        };
        let exact = failure.and_then(|failure| self.deck.get(&failure.matched.as_ref()?.card.id));
        let mut cards: Vec<&Card> = exact.into_iter().map(Arc::as_ref).collect();
        for card in self.deck.search(words) {
            if exact.is_none_or(|exact| exact.id != card.id) {
                cards.push(card);
            }
        }
        (cards, self.forum.search(words, limit))
    }
}

/// Tests the cards in a folder against their own examples.
pub(crate) fn check_cards(folder: &Path) -> CheckedCards {
    let mut problems = Vec::new();
    let (paths, cards): (Vec<_>, Vec<_>) = files::read_cards(folder, &mut problems).into_iter().unzip();
    let deck = Arc::new(Deck::new(cards));
    for (path, card) in paths.iter().zip(deck.cards()) {
        for mistake in card_check::mistakes(card, &deck) {
            problems.push(format!("{}:{mistake}", path.display()));
        }
    }
    CheckedCards { checked: paths.len(), problems }
}
