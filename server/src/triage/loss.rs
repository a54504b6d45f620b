//! Turns a training loss that went bad into a warning, and into evidence for a crash that follows it.

use std::collections::BTreeSet;

use super::Failure;
use super::evidence::Wording;
use crate::base::facts::{Facts, Origin};
use crate::cards::{Deck, Match, Role, Severity, Values};
use crate::log::{BadLoss, History, Log, LossFault};

/// A loss has climbed if it rose to this many times its recent low.
const CLIMB: f64 = 2.5;
/// A healthy loss scale stays in the hundreds or more.
const COLLAPSED_SCALE: f64 = 16.0;

/// `failures` are those of this log.
pub(super) fn add_bad_losses(failures: &mut Vec<Failure>, log: &Log, index: usize, deck: &Deck) {
    for bad in &log.bad_losses {
        let follows = |failure: &&mut Failure| {
            let offset = failure.span.start.offset;
            offset > bad.span.start.offset && bad.next_run.is_none_or(|next_run| offset < next_run)
        };
        for failure in failures.iter_mut().filter(follows) {
            add_facts(&mut failure.facts, bad);
        }
        if bad.is_lasting {
            failures.push(warning(bad, index, deck));
        }
    }
}

fn warning(bad: &BadLoss, index: usize, deck: &Deck) -> Failure {
    let card = if bad.fault == LossFault::Zero { "loss-zero-without-gradients" } else { "loss-not-finite" };
    let mut failure = Failure {
        log: index,
        span: bad.span,
        message: bad.text.clone(),
        matched: deck.get(card).map(|card| Match::without_signature(card.clone(), values(bad))),
        facts: Facts::default(),
        wording: Wording::of_line(&bad.text, bad.span),
        role: Role::Cause,
        is_reported: true,
        shows_pytorch: true,
        severity_in_pytorch: Severity::Warning,
        severity: Severity::Warning,
        earlier: false,
        survived: false,
        source: None,
        stack: Vec::new(),
        entry_script: None,
        stops: Vec::new(),
        ranks: BTreeSet::new(),
        related: Vec::new(),
        extents: vec![bad.span],
    };
    if bad.next_run.is_some() {
        failure.mark_earlier();
    }
    failure
}

fn add_facts(facts: &mut Facts, bad: &BadLoss) {
    let value = match bad.fault {
        LossFault::NotANumber | LossFault::Hidden => "NaN",
        LossFault::Infinite => "infinite",
        LossFault::Zero => "zero",
    };
    facts.set(Origin::Log, "bad_loss", value);
    facts.set(Origin::Log, "bad_loss_line", bad.span.start.line);
    facts.set(Origin::Log, "bad_loss_step", bad.progress.step);
}

fn values(bad: &BadLoss) -> Values {
    let fault = match bad.fault {
        LossFault::NotANumber => "nan",
        LossFault::Infinite => "infinite",
        LossFault::Hidden => "hidden",
        LossFault::Zero => "zero",
    };
    let history = &bad.before;
    let known = [
        ("fault", Some(fault.to_owned())),
        ("onset", Some(onset(history).to_owned())),
        ("rewards", bad.has_rewards().then(|| "yes".to_owned())),
        ("step", bad.progress.step.map(|step| step.to_string())),
        ("epoch", bad.progress.epoch.map(|epoch| epoch.to_string())),
        ("last_loss", history.recent_losses.back().copied().map(rounded)),
        ("low_loss", recent_low(history).map(rounded)),
        ("highest_scale", Some(rounded(history.highest_scale))),
        ("last_scale", history.last_scale.map(rounded)),
    ];
    known.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

/// What led up to the fault, in the card's words.
fn onset(history: &History) -> &'static str {
    let has_collapsed =
        |scale: f64| scale <= COLLAPSED_SCALE && history.highest_scale >= 8.0 * scale.max(1.0);
    if history.recent_losses.is_empty() {
        "start"
    } else if has_climbed(history) {
        "climb"
    } else if history.last_scale.is_some_and(has_collapsed) {
        "scale"
    } else {
        "sudden"
    }
}

/// The losses of single batches are noisy, so one high value is a climb only if it is above the run's first.
fn has_climbed(history: &History) -> bool {
    let (Some(first), Some(low)) = (history.first_loss, recent_low(history)) else { return false };
    let latest: Vec<f64> = history.recent_losses.iter().rev().take(3).map(|loss| loss.abs()).collect();
    let is_rising = matches!(latest[..], [last, before, earlier] if last > before && before > earlier);
    latest[0] > CLIMB * low.abs() && (is_rising || latest[0] > first.abs())
}

/// Of the first loss and the latest few, the nearest to zero.
fn recent_low(history: &History) -> Option<f64> {
    let losses = history.recent_losses.iter().copied().chain(history.first_loss);
    losses.min_by(|one, other| one.abs().total_cmp(&other.abs()))
}

fn rounded(number: f64) -> String {
    if number != 0.0 && !(1e-3..1e6).contains(&number.abs()) {
        return format!("{number:.2e}");
    }
    format!("{number:.4}").trim_end_matches('0').trim_end_matches('.').to_owned()
}
