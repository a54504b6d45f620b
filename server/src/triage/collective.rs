//! Compares where the ranks of a job stood when a collective timed out, to name the one that caused it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::evidence::Wording;
use super::{Certainty, Failure, MAX_RELATED, Related, Source, frames, job};
use crate::base::facts::Origin;
use crate::cards::{Deck, Match, Severity};
use crate::log::{Frame, Log, Wait, WaitEnd};

const TIMEOUT_CARD: &str = "collective-timeout";
/// What ranks print around a timeout. Any of these may come first in a log.
const AFTERMATH_CARDS: [&str; 3] = [TIMEOUT_CARD, "nccl-watchdog-abort", "gloo-peer-closed"];
/// In these, each rank rightly passes a size of its own.
const UNEVEN_OPERATIONS: [&str; 6] = ["ALLTOALL", "SEND", "RECV", "COALESCED", "SCATTER", "GATHER"];
const MAX_CALLS_SHOWN: usize = 4;

/// What the job's logs say together.
#[derive(Default)]
struct Ranks<'a> {
    /// Each with the index of its log.
    waits: BTreeMap<u32, (usize, &'a Wait)>,
    seen: BTreeSet<u32>,
    named_missing: BTreeSet<u32>,
}

/// One call, and the ranks that waited in it.
struct Call<'a> {
    ranks: BTreeSet<u32>,
    log: usize,
    wait: &'a Wait,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    /// The suspects are known not to have reached the collective.
    Missing,
    /// The suspects report no timeout, while most ranks do.
    Silent,
    /// Only the suspect reports a timeout, while several others could have.
    Alone,
    OtherOperation,
    OtherSize,
    OtherLine,
    /// The suspects wait in an earlier collective than the rest.
    Behind,
    SameCall,
    Unclear,
}

/// Gives each current timeout the fact `log.collective`, and a related line for each different call.
pub(super) fn compare_ranks(failures: &mut [Failure], logs: &[(&str, &Log)], deck: &Deck) {
    let is_current_error = |failure: &Failure| !failure.earlier && failure.severity == Severity::Error;
    let failed_logs: BTreeSet<usize> =
        failures.iter().filter(|failure| is_current_error(failure)).map(|failure| failure.log).collect();
    for failure in failures.iter_mut().filter(|failure| is_current_error(failure)) {
        if !is_about_the_stall(failure, logs[failure.log].1) {
            continue;
        }
        // A log that kept a failure of its own was not taken for part of this job.
        let job = job::job_of(logs[failure.log].0);
        let is_of_the_job = |&index: &usize| {
            index == failure.log || (!failed_logs.contains(&index) && job::job_of(logs[index].0) == job)
        };
        let ranks = Ranks::gather((0..logs.len()).filter(is_of_the_job), logs);
        explain(failure, &ranks, deck);
    }
}

fn is_about_the_stall(failure: &Failure, log: &Log) -> bool {
    let has_its_card = |matched: &Match| AFTERMATH_CARDS.contains(&matched.card.id.as_str());
    let covers = |wait: &Wait| {
        let line = wait.span.start.line;
        failure.extents.iter().any(|extent| extent.start.line <= line && line <= extent.end.line)
    };
    failure.matched.as_ref().is_some_and(has_its_card) && log.stall.waits.values().any(covers)
}

fn explain(failure: &mut Failure, ranks: &Ranks, deck: &Deck) {
    let calls = ranks.calls();
    let Some(timeout) = calls.iter().find(|call| call.wait.end == WaitEnd::TimedOut) else { return };
    if failure.matched.as_ref().is_some_and(|matched| matched.card.id != TIMEOUT_CARD) {
        lead_with(timeout, failure, deck);
    }
    let (verdict, suspects) = ranks.verdict(&calls);
    let shown: Vec<_> = calls.iter().take(MAX_CALLS_SHOWN).map(Call::as_fact).collect();
    let fact = serde_json::json!({
        "verdict": verdict,
        "suspects": (!suspects.is_empty()).then(|| in_words(&suspects)),
        "calls": shown,
    });
    failure.facts.set(Origin::Log, "collective", fact);

    if failure.source.is_none() {
        let frame = calls.iter().find_map(Call::user_frame);
        failure.source =
            frame.map(|frame| Source { frame: frame.clone(), certainty: Certainty::RaisedThere });
    }
    let missing =
        ranks.waits.iter().filter(|(rank, _)| verdict == Verdict::Missing && suspects.contains(rank));
    let lines =
        missing.map(|(_, &stand)| stand).take(1).chain(calls.iter().map(|call| (call.log, call.wait)));
    let mut related: Vec<Related> =
        lines.map(|(log, wait)| Related { log, span: wait.span, message: wait.text.clone() }).collect();
    related.append(&mut failure.related);
    let mut places = BTreeSet::from([(failure.log, failure.span.start.line)]);
    related.retain(|line| places.insert((line.log, line.span.start.line)));
    related.truncate(MAX_RELATED);
    failure.related = related;
}

/// Makes the timeout the finding, in place of what another rank printed about it.
fn lead_with(timeout: &Call, failure: &mut Failure, deck: &Deck) {
    let message = std::mem::replace(&mut failure.message, timeout.wait.text.clone());
    failure.related.insert(0, Related { log: failure.log, span: failure.span, message });
    if failure.log != timeout.log {
        failure.extents.clear();
    }
    failure.log = timeout.log;
    failure.span = timeout.wait.span;
    failure.extents.push(timeout.wait.span);
    failure.ranks = timeout.ranks.clone();
    failure.wording = Wording::of_line(&timeout.wait.text, timeout.wait.span);
    failure.reconsider(deck);
}

impl<'a> Ranks<'a> {
    fn gather(indexes: impl Iterator<Item = usize>, logs: &[(&str, &'a Log)]) -> Self {
        let mut ranks = Self::default();
        for index in indexes {
            let (path, log) = logs[index];
            let rank_of_log = job::rank_of(path);
            ranks.seen.extend(rank_of_log.iter().chain(&log.stall.ranks_seen));
            ranks.named_missing.extend(&log.stall.named_missing);
            // A line that names its rank comes later in the map, and so replaces one that does not.
            for (rank, wait) in &log.stall.waits {
                ranks.waits.extend(rank.or(rank_of_log).map(|rank| (rank, (index, wait))));
            }
        }
        ranks
    }

    /// The call with the fewest ranks comes first.
    fn calls(&self) -> Vec<Call<'a>> {
        let mut calls: BTreeMap<_, Call> = BTreeMap::new();
        // Ranks that have a stack come first, so that the others can join their call.
        let mut waits: Vec<_> =
            self.waits.iter().filter(|(rank, _)| !self.named_missing.contains(rank)).collect();
        waits.sort_by_key(|(_, (_, wait))| (wait.end != WaitEnd::TimedOut, wait.frames.is_empty()));
        for (&rank, &(log, wait)) in waits {
            if matches!(wait.end, WaitEnd::Told { .. }) {
                continue;
            }
            let call = Call { ranks: BTreeSet::new(), log, wait };
            // NCCL's own numbers tell calls apart. Without them, only the source line does.
            let line =
                call.user_frame().filter(|_| wait.sequence.is_none()).map(|frame| (&frame.path, frame.line));
            calls
                .entry((wait.sequence, call.operation(), call.size(), line))
                .or_insert(call)
                .ranks
                .insert(rank);
        }
        let mut calls: Vec<Call> = calls.into_values().collect();
        calls.sort_by_key(|call| (call.ranks.len(), call.ranks.first().copied()));
        calls
    }

    fn verdict(&self, calls: &[Call]) -> (Verdict, BTreeSet<u32>) {
        let groups: BTreeSet<u64> = calls.iter().filter_map(|call| call.wait.group).collect();
        if groups.len() > 1 || self.waits.values().any(|(_, wait)| wait.is_renumbered) {
            // Each group counts its own collectives, and the log does not say who belongs to which.
            return (Verdict::Unclear, BTreeSet::new());
        }
        let missing = self.missing(calls);
        if !missing.is_empty() {
            return (Verdict::Missing, missing);
        }
        if let [odd, .., usual] = calls {
            return difference(odd, usual, calls);
        }
        let waiting = &calls[0].ranks;
        let highest = waiting.iter().chain(&self.seen).copied().max().unwrap_or_default();
        let silent: BTreeSet<u32> =
            (0..=highest).filter(|rank| !self.has_arrived(*rank, &calls[0])).collect();
        // The first rank to time out can take the others down before they print, and a log may be one node's.
        let all_write_here = silent.is_subset(&self.seen);
        match (waiting.len(), silent.len()) {
            (1, 0) => (Verdict::Unclear, silent),
            (_, 0) => (Verdict::SameCall, silent),
            (1, 1) if all_write_here => (Verdict::Silent, silent),
            (1, _) if all_write_here => (Verdict::Alone, waiting.clone()),
            (many, few) if few < many => (Verdict::Silent, silent),
            _ => (Verdict::Unclear, BTreeSet::new()),
        }
    }

    /// The ranks that were named as missing, or that said themselves that they had not come so far.
    fn missing(&self, calls: &[Call]) -> BTreeSet<u32> {
        let mut missing = self.named_missing.clone();
        for (&rank, (_, wait)) in &self.waits {
            let has_not_reached =
                |call: &Call| last_enqueued(wait, call).is_some_and(|last| Some(last) < call.wait.sequence);
            if calls.iter().all(has_not_reached) {
                missing.insert(rank);
            }
        }
        missing
    }

    fn has_arrived(&self, rank: u32, call: &Call) -> bool {
        let has_enqueued_it = |(_, wait): &(usize, &Wait)| last_enqueued(wait, call).is_some();
        call.ranks.contains(&rank) || self.waits.get(&rank).is_some_and(has_enqueued_it)
    }
}

/// The latest collective that `wait`'s rank made in the group of `call`, if it said so.
fn last_enqueued(wait: &Wait, call: &Call) -> Option<u64> {
    match wait.end {
        WaitEnd::Told { last_enqueued } if wait.group == call.wait.group => Some(last_enqueued),
        _ => None,
    }
}

fn difference(odd: &Call, usual: &Call, calls: &[Call]) -> (Verdict, BTreeSet<u32>) {
    let is_outnumbered = odd.ranks.len() < usual.ranks.len();
    let others = calls[..calls.len() - 1].iter().filter(|_| is_outnumbered);
    let minority = others.flat_map(|call| &call.ranks).copied().collect();
    let (Some(odd_operation), Some(usual_operation)) = (odd.operation(), usual.operation()) else {
        let has_lines = odd.user_frame().is_some() && usual.user_frame().is_some();
        return if has_lines { (Verdict::OtherLine, minority) } else { (Verdict::Unclear, BTreeSet::new()) };
    };
    let is_a_pair = |operation: &str| ["send", "recv"].contains(&operation.to_ascii_lowercase().as_str());
    if is_a_pair(odd_operation) && is_a_pair(usual_operation) {
        (Verdict::Unclear, BTreeSet::new())
    } else if odd.wait.sequence != usual.wait.sequence {
        let earliest = calls.iter().min_by_key(|call| call.wait.sequence).unwrap_or(odd);
        (Verdict::Behind, earliest.ranks.clone())
    } else if odd_operation != usual_operation {
        (Verdict::OtherOperation, minority)
    } else if odd.size() != usual.size() {
        (Verdict::OtherSize, minority)
    } else {
        (Verdict::OtherLine, minority)
    }
}

impl<'a> Call<'a> {
    /// As NCCL names it, or else the function of PyTorch that the program called.
    fn operation(&self) -> Option<&'a str> {
        let is_a_collective =
            |frame: &&Frame| frame.path.ends_with("distributed_c10d.py") || frame.function == "backward";
        let called = || Some(self.wait.frames.iter().find(is_a_collective)?.function.as_str());
        self.wait.operation.as_deref().or_else(called)
    }

    /// The number of elements, if it must be the same on all ranks.
    fn size(&self) -> Option<u64> {
        let operation = self.wait.operation.as_deref()?;
        let is_uneven = UNEVEN_OPERATIONS.iter().any(|uneven| operation.starts_with(uneven));
        if is_uneven { None } else { self.wait.elements }
    }

    fn user_frame(&self) -> Option<&'a Frame> {
        frames::innermost_user_frame(&self.wait.frames)
    }

    fn as_fact(&self) -> serde_json::Value {
        let place = |frame: &Frame| {
            let file = frame.path.rsplit(['/', '\\']).next().unwrap_or_default();
            format!("{file}:{}", frame.line)
        };
        serde_json::json!({
            "ranks": in_words(&self.ranks),
            "operation": self.operation(),
            "sequence": self.wait.sequence,
            "elements": self.size(),
            "place": self.user_frame().map(place),
        })
    }
}

/// As in "rank 3" and "ranks 0-2, 5".
fn in_words(ranks: &BTreeSet<u32>) -> String {
    let mut stretches: Vec<(u32, u32)> = Vec::new();
    for &rank in ranks {
        match stretches.last_mut() {
            Some((_, last)) if *last + 1 == rank => *last = rank,
            _ => stretches.push((rank, rank)),
        }
    }
    let written = stretches.iter().map(|&(first, last)| match last - first {
        0 => first.to_string(),
        1 => format!("{first}, {last}"),
        _ => format!("{first}-{last}"),
    });
    let noun = if ranks.len() == 1 { "rank" } else { "ranks" };
    format!("{noun} {}", written.collect::<Vec<_>>().join(", "))
}
