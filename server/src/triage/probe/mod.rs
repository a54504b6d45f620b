//! Joins what the probe of `run --inspect` printed to the failures that it is about.

mod crash;
mod hang;
#[cfg(test)]
mod tests;

use super::{Failure, Related};
use crate::base::facts::Origin;
use crate::cards::Deck;
use crate::log::Log;

/// The probe's cards that say why a loss went bad, and the cards that see the same in the printed losses.
const CAUSES_OF_A_BAD_LOSS: [&str; 2] = ["first-nan", "every-label-ignored"];
const SIGNS_OF_A_BAD_LOSS: [&str; 2] = ["loss-not-finite", "loss-zero-without-gradients"];

/// `failures` are those of all the logs.
pub(super) fn add_what_it_saw(failures: &mut Vec<Failure>, logs: &[(&str, &Log)], deck: &Deck) {
    for failure in failures.iter_mut() {
        if crash::add_facts(failure, logs[failure.log].1) {
            failure.attribute_to_pytorch(deck);
        }
    }
    hang::compare_ranks(failures, logs);
    fold_bad_losses(failures, logs);
}

fn fold_bad_losses(failures: &mut Vec<Failure>, logs: &[(&str, &Log)]) {
    for index in (0..failures.len()).rev() {
        let sign = &failures[index];
        if !has_card(sign, &SIGNS_OF_A_BAD_LOSS) {
            continue;
        }
        let explains_it = |cause: &Failure| {
            has_card(cause, &CAUSES_OF_A_BAD_LOSS)
                && cause.earlier == sign.earlier
                && is_one_job(logs, cause.log, sign.log)
        };
        let Some(cause) = failures.iter().rposition(explains_it) else { continue };
        let onset = sign.matched.as_ref().and_then(|matched| matched.values.get("onset")).cloned();
        failures[cause].facts.set(Origin::Log, "bad_loss_onset", onset);
        fold(failures, index, cause);
    }
}

/// Makes the failure at `folded` a consequence of that at `kept`.
fn fold(failures: &mut Vec<Failure>, folded: usize, kept: usize) {
    let Failure { log, span, message, extents, .. } = failures.remove(folded);
    let kept = &mut failures[if kept > folded { kept - 1 } else { kept }];
    if kept.log == log {
        kept.extents.extend(extents);
    }
    if kept.related.len() < super::MAX_RELATED {
        kept.related.push(Related { log, span, message });
    }
}

fn has_card(failure: &Failure, ids: &[&str]) -> bool {
    failure.matched.as_ref().is_some_and(|matched| ids.contains(&matched.card.id.as_str()))
}

fn is_one_job(logs: &[(&str, &Log)], one: usize, other: usize) -> bool {
    one == other || super::job_of(logs[one].0) == super::job_of(logs[other].0)
}

/// The last part of a path of any platform.
fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}
