//! Finds one cause across the logs that the ranks of a job wrote separately.

mod members;
mod name;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use name::LogName;
pub(crate) use name::{job_of, rank_of};

use super::stack::{self, Stop};
use super::{Failure, Related, describe};
use crate::base::facts::Origin;
use crate::cards::{Role, Severity};
use crate::log::without_numbers;

/// The failures that may follow from one another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Group<'a> {
    Job(usize),
    /// One process's standard output and standard error.
    Process(&'a str),
}

pub(super) fn fold_across_logs(mut failures: Vec<Failure>, paths: &[&str]) -> Vec<Failure> {
    let names: Vec<LogName> = paths.iter().copied().map(LogName::of).collect();
    let jobs = members::jobs(paths, &names, &failures);
    let mut job_and_rank = HashMap::new();
    let mut job_in_folder = HashMap::new();
    for (job, logs) in jobs.iter().enumerate() {
        for (&log, &rank) in logs {
            job_and_rank.insert(log, (job, rank));
            job_in_folder.insert(&names[log].job, job);
        }
    }

    let mut groups: BTreeMap<Group, Vec<Failure>> = BTreeMap::new();
    for mut failure in failures.extract_if(.., |failure| !failure.earlier) {
        let name = &names[failure.log];
        let group = match (job_and_rank.get(&failure.log), job_in_folder.get(&name.job)) {
            (Some(&(job, rank)), _) => {
                give_rank(&mut failure, rank);
                Group::Job(job)
            }
            // The launcher's own log has no rank.
            (None, Some(&job)) if failure.role >= Role::Consequence => Group::Job(job),
            (None, _) => Group::Process(&name.process),
        };
        groups.entry(group).or_default().push(failure);
    }
    failures.extend(groups.into_values().flat_map(fold));
    mark_earlier_attempts(&mut failures, paths);
    failures
}

fn give_rank(failure: &mut Failure, rank: u32) {
    if !failure.ranks.is_empty() {
        return;
    }
    failure.ranks.insert(rank);
    if let Some(source) = &failure.source {
        stack::add_stop(
            &mut failure.stops,
            Stop { ranks: failure.ranks.clone(), frame: source.frame.clone() },
        );
    }
}

fn mark_earlier_attempts(failures: &mut [Failure], paths: &[&str]) {
    let attempts: BTreeSet<(&str, u32)> = paths.iter().copied().filter_map(name::attempt).collect();
    for failure in failures {
        let Some((job, number)) = name::attempt(paths[failure.log]) else { continue };
        if attempts.contains(&(job, number.saturating_add(1))) {
            failure.mark_earlier();
        }
    }
}

fn fold(mut failures: Vec<Failure>) -> Vec<Failure> {
    failures.sort_by_key(|failure| (failure.severity, failure.role, failure.matched.is_none()));
    let mut folded: Vec<Failure> = Vec::new();
    for failure in failures {
        if let Some(original) = folded.iter_mut().find(|other| is_copy(other, &failure)) {
            original.ranks.extend(&failure.ranks);
            absorb(original, failure);
        } else if let Some(leader) = folded.first_mut().filter(|leader| follows(&failure, leader)) {
            let message = failure.message.clone();
            leader.related.push(Related { log: failure.log, span: failure.span, message });
            absorb(leader, failure);
        } else {
            folded.push(failure);
        }
    }
    for failure in &mut folded {
        describe::keep_different(&mut failure.related);
    }
    folded
}

fn absorb(leader: &mut Failure, other: Failure) {
    leader.is_reported |= other.is_reported;
    leader.shows_pytorch |= other.shows_pytorch;
    for stop in other.stops {
        stack::add_stop(&mut leader.stops, stop);
    }
}

fn is_copy(one: &Failure, other: &Failure) -> bool {
    let is_same_problem = match (&one.matched, &other.matched) {
        (Some(first), Some(second)) if !first.card.is_general() => first.card.id == second.card.id,
        _ => without_numbers(&one.message) == without_numbers(&other.message),
    };
    is_same_problem && could_be_peers(one, other)
}

fn follows(failure: &Failure, leader: &Failure) -> bool {
    let is_known = failure.matched.as_ref().is_some_and(|matched| !matched.card.is_general());
    let is_vague = failure.role > Role::Symptom || (failure.role == Role::Symptom && is_known);
    failure.severity == Severity::Error && is_vague && could_be_peers(leader, failure)
}

/// The ranks of a job all run one script, under one number from the scheduler.
fn could_be_peers(one: &Failure, other: &Failure) -> bool {
    let runs_another_script = are_known_to_differ(script_name(one), script_name(other));
    let is_another_job =
        are_known_to_differ(one.facts.get(Origin::Log, "job"), other.facts.get(Origin::Log, "job"));
    one.log != other.log && !runs_another_script && !is_another_job
}

fn are_known_to_differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one != other)
}

/// Only a traceback that reaches the top is sure to name it. Nodes may keep it in different folders.
fn script_name(failure: &Failure) -> Option<&str> {
    let outermost = &failure.stack.iter().find(|entry| entry.is_users)?.frame;
    if outermost.function != "<module>" {
        return None;
    }
    outermost.path.rsplit(['/', '\\']).next()
}
