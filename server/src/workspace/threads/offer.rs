//! Which forum threads a diagnostic offers. Its links lead to these, and these are fetched for it.

use crate::cards::Card;
use crate::threads::{Address, FoundThread, ThreadId};
use crate::workspace::{Diagnosis, Diagnostic, Snapshot};

const MAX_OFFERS: usize = 3;

pub(crate) enum Offer<'a> {
    Stored(&'a FoundThread),
    /// Only the card knows of it.
    Cited {
        id: ThreadId,
        is_solved: bool,
    },
}

/// Best first: an answer at hand, then the card's choice, then a title that merely matches.
pub(crate) fn offers<'a>(card: Option<&Card>, stored: &'a [FoundThread]) -> Vec<Offer<'a>> {
    let is_chosen = |thread: &&FoundThread| thread.answer.is_some() || thread.is_cited;
    let (chosen, matching): (Vec<_>, Vec<_>) = stored.iter().partition(is_chosen);
    let mut offers: Vec<Offer> = chosen.into_iter().map(Offer::Stored).collect();
    if let Some(card) = card {
        let unread =
            Offer::cited_by(card).filter(|cited| stored.iter().all(|thread| thread.id != *cited.id()));
        offers.extend(unread);
    }
    offers.extend(matching.into_iter().map(Offer::Stored));
    offers.truncate(MAX_OFFERS);
    offers
}

impl<'a> Offer<'a> {
    pub(crate) fn cited_by(card: &Card) -> impl Iterator<Item = Offer<'a>> {
        card.threads().filter_map(|number| {
            let id = ThreadId { forum: Address::pytorch(), number: number.try_into().ok()? };
            Some(Offer::Cited { id, is_solved: card.solved_threads.contains(&number) })
        })
    }

    pub(crate) fn id(&self) -> &ThreadId {
        match self {
            Offer::Stored(thread) => &thread.id,
            Offer::Cited { id, .. } => id,
        }
    }
}

impl Diagnostic {
    pub(crate) fn offered_threads(&self) -> Vec<ThreadId> {
        offers(self.card(), &self.threads).iter().map(|offer| offer.id().clone()).collect()
    }
}

impl Diagnosis {
    /// What each diagnostic of the highest severity offers, without repeats and empty lists.
    pub(crate) fn threads_of_worst_failures(&self) -> Vec<Vec<ThreadId>> {
        let worst = self.diagnostics.iter().map(|diagnostic| diagnostic.severity).min();
        let mut failures = Vec::new();
        for diagnostic in self.diagnostics.iter().filter(|diagnostic| Some(diagnostic.severity) == worst) {
            let threads = diagnostic.offered_threads();
            if !threads.is_empty() && !failures.contains(&threads) {
                failures.push(threads);
            }
        }
        failures
    }
}

impl Snapshot {
    /// What each current problem offers, errors first and then newest first, without empty lists.
    pub(crate) fn threads_of_problems(&self) -> impl Iterator<Item = Vec<ThreadId>> {
        let offered = self.problems.iter().map(|problem| problem.annotation.as_it_stands().offered_threads());
        offered.filter(|threads| !threads.is_empty())
    }
}
