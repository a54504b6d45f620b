//! The facts that a log itself holds about a failure: [`traceback`] gives `frames.*` and [`output`] gives
//! `log.*`. What they look for is in [`tables`].

mod installation;
mod output;
mod place;
mod tables;
#[cfg(test)]
mod tests;
mod traceback;

use std::sync::Arc;

pub(super) use output::add_log_facts;
pub(super) use traceback::frame_facts;

use super::Failure;
use super::incident::Case;
use super::suspect::Suspect;
use crate::base::facts::Facts;
use crate::cards::{Deck, Role};
use crate::log::{Frame, Message, Span, Surroundings};

/// What a card is selected by, kept so that it can be selected again.
#[derive(Clone, Debug)]
pub(super) struct Wording {
    message: Arc<Message>,
    pub(super) surroundings: Surroundings,
}

impl Wording {
    pub(super) fn of(cause: &Suspect) -> Self {
        Self { message: Arc::new(cause.message.clone()), surroundings: cause.surroundings }
    }

    /// For a finding that comes from comparing many lines, and stands on this one.
    pub(super) fn of_line(text: &str, span: Span) -> Self {
        Self { message: Arc::new(Message::bare_line(text, span)), surroundings: Surroundings::PyTorch }
    }
}

impl Failure {
    /// Those of its own traceback, outermost first.
    pub(crate) fn frames(&self) -> &[Frame] {
        &self.wording.message.frames
    }

    /// Selects the card again, and refines it, by all that is in `facts` now.
    pub(crate) fn reconsider(&mut self, deck: &Deck) {
        let Wording { message, surroundings } = &self.wording;
        // A card that came from elsewhere, such as a wrapper's, stays if the message has none.
        let matched = deck.select(message, *surroundings, &self.facts).or(self.matched.take());
        self.matched = matched.map(|matched| deck.refine(matched, message, &self.facts));
    }

    /// Comes after all folding, since these cards say nothing of what caused what.
    pub(super) fn take_last_resort(&mut self, deck: &Deck) {
        if self.matched.is_none() {
            let message = &self.wording.message;
            let matched = deck.select_last_resort(message, &self.facts);
            self.matched = matched.map(|matched| deck.refine(matched, message, &self.facts));
        }
    }
}

/// A message without a traceback borrows that of the exception it led to.
pub(super) fn facts_of_case(case: &Case) -> Facts {
    let mut lenders = case.members().filter(|member| member.role < Role::Consequence);
    let witness = lenders.find(|member| !member.message.frames.is_empty()).unwrap_or(&case.cause);
    frame_facts(witness.event, witness.message)
}
