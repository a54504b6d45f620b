//! Events to failures. Does no I/O, and starts afresh each time, since later input can change a verdict.
//!
//! [`suspect`] judges each event alone, [`runs`] divides them into runs, [`incident`] picks each cause and
//! folds the rest under it, and [`job`] does the same across files.

mod collective;
mod ending;
mod evidence;
mod frames;
mod incident;
mod involvement;
mod job;
mod loss;
mod mention;
mod program;
mod rerun;
mod runs;
mod stack;
mod suspect;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};

pub(crate) use job::job_of;
pub(crate) use program::{Program, replays};
pub(crate) use rerun::{Attempt, Rerun};
pub(crate) use stack::{StackFrame, Stop};

use crate::base::facts::Facts;
use crate::cards::{Deck, Match, Role, Severity};
use crate::log::{self, Entry, Frame, Kind, Level, Log, Span, Surroundings};
use incident::{Case, INCIDENT_GAP};
use suspect::Suspect;

const MAX_RELATED: usize = 20;
/// How many lines a dying program may still print.
const LAST_WORDS: u64 = 20;

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    /// Which of the logs read together it is in.
    pub(crate) log: usize,
    /// The cause's own message.
    pub(crate) span: Span,
    pub(crate) message: String,
    pub(crate) matched: Option<Match>,
    pub(crate) facts: Facts,
    wording: evidence::Wording,
    role: Role,
    /// It concerns PyTorch or ended a run.
    is_reported: bool,
    /// Something in the log shows a PyTorch program. If not, it is a hint until [`Self::attribute_to_pytorch`].
    pub(crate) shows_pytorch: bool,
    severity_in_pytorch: Severity,
    pub(crate) severity: Severity,
    /// A later run follows it.
    pub(crate) earlier: bool,
    /// The program carried on after it.
    pub(crate) survived: bool,
    pub(crate) source: Option<Source>,
    /// The traceback that holds the source, outermost first.
    pub(crate) stack: Vec<StackFrame>,
    /// The Python file that was run, as the log names it.
    pub(crate) entry_script: Option<String>,
    /// Where each group of ranks stopped, the cause's first. Empty unless they stopped at different lines.
    pub(crate) stops: Vec<Stop>,
    pub(crate) ranks: BTreeSet<u32>,
    pub(crate) related: Vec<Related>,
    /// All the text that belongs to it: tracebacks, copies and consequences.
    pub(crate) extents: Vec<Span>,
}

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub(crate) frame: Frame,
    pub(crate) certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Certainty {
    RaisedThere,
    /// Anomaly mode traced a failure in the backward pass to this forward call.
    ForwardCall,
    /// The GPU reported the error late, at whatever call came next.
    NoticedThere,
}

#[derive(Clone, Debug)]
pub(crate) struct Related {
    pub(crate) log: usize,
    pub(crate) span: Span,
    pub(crate) message: String,
}

impl Failure {
    /// For a caller that knows what the log does not show: that the program uses PyTorch.
    pub(crate) fn attribute_to_pytorch(&mut self, deck: &Deck) {
        if !self.shows_pytorch && !self.earlier {
            self.severity = self.severity_in_pytorch;
        }
        self.shows_pytorch = true;
        self.wording.surroundings = Surroundings::PyTorch;
        self.reconsider(deck);
    }

    fn mark_earlier(&mut self) {
        self.earlier = true;
        self.survived = false;
        self.severity = Severity::Hint;
    }
}

/// Takes each log with its path. Logs whose paths show them to be one job's get one cause between them.
pub(crate) fn failures(logs: &[(&str, &Log)], deck: &Deck) -> Vec<Failure> {
    let each = logs.iter().enumerate().flat_map(|(index, (_, log))| failures_of_one_log(log, index, deck));
    let mut failures: Vec<Failure> = each.collect();
    if logs.len() > 1 {
        failures = job::fold_across_logs(failures, &logs.iter().map(|(path, _)| *path).collect::<Vec<_>>());
    }
    failures.retain(|failure| failure.is_reported);
    for failure in &mut failures {
        if !failure.shows_pytorch {
            failure.severity = Severity::Hint;
        } else if failure.matched.is_none() {
            // Its peers or its launcher may be all that shows it.
            failure.attribute_to_pytorch(deck);
        }
        if failure.stops.len() < 2 {
            failure.stops.clear();
        }
    }
    collective::compare_ranks(&mut failures, logs, deck);
    failures.sort_by_key(|failure| (failure.log, failure.span.start));
    failures
}

fn failures_of_one_log(log: &Log, index: usize, deck: &Deck) -> Vec<Failure> {
    let runs = runs::split(log, deck);
    let last_run = runs.len() - 1;
    let mut failures = Vec::new();
    for (number, run) in runs.into_iter().enumerate() {
        for case in incident::cases(run.suspects) {
            let mut failure = describe(&case, log, index, deck);
            let script =
                stack::entry_script(&case).or(run.script).or_else(|| stack::outermost_user_file(&case));
            failure.entry_script = script.map(str::to_owned);
            if number < last_run {
                failure.mark_earlier();
            }
            failures.push(failure);
        }
    }
    loss::add_bad_losses(&mut failures, log, index, deck);
    evidence::add_log_facts(&mut failures, log);
    failures.iter_mut().for_each(|failure| failure.reconsider(deck));
    failures
}

fn describe(case: &Case, log: &Log, index: usize, deck: &Deck) -> Failure {
    let cause = &case.cause;
    // A bare line is only known to be fatal if nothing much follows it, or something else dies of it.
    let is_lone_message =
        case.members().all(|member| member.kind() == Kind::BareLine && member.role == cause.role);
    let last_line = case.members().map(|member| member.event.end().line.0).max().unwrap_or_default();
    let level = log::level(&cause.message.lead);
    let is_often_harmless = level == Some(Level::Information) || cause.message.head().contains("NCCL WARN");
    let patience = if is_often_harmless { LAST_WORDS } else { INCIDENT_GAP };
    let is_outlived = is_lone_message && log.last_line.0 > last_line + patience;
    let is_only_logged = is_lone_message && level == Some(Level::Warning);
    let floor = if is_outlived || is_only_logged { Severity::Warning } else { Severity::Error };
    let severity = case.members().map(|member| member.severity()).min().unwrap_or_default().max(floor);
    let source = source(case, log);
    let originals = || std::iter::once(cause).chain(&case.copies);
    Failure {
        log: index,
        span: cause.span(),
        message: cause.headline(),
        matched: cause.matched.clone().or_else(|| cause.wrappers_card(deck)),
        facts: evidence::facts_of_case(case),
        wording: evidence::Wording::of(cause),
        role: cause.role,
        is_reported: case.is_reported() || is_the_logs_last_word(cause, log),
        shows_pytorch: case.concerns_pytorch() || cause.surroundings == Surroundings::PyTorch,
        severity_in_pytorch: severity,
        severity,
        earlier: false,
        survived: cause.was_handled()
            || cause.is_outlived
            || (is_outlived && cause.severity() == Severity::Error),
        stack: stack::of(case, source.as_ref().map(|source| &source.frame)),
        source,
        entry_script: None,
        stops: stack::stops(case),
        ranks: originals().flat_map(|member| member.event.ranks.iter().copied()).collect(),
        related: related(case, index),
        extents: case.members().flat_map(|member| member.event.extents()).collect(),
    }
}

/// An exception without its traceback, as when only a log's end was kept or a message is pasted.
fn is_the_logs_last_word(cause: &Suspect, log: &Log) -> bool {
    let is_at_the_end = log.last_line.0 <= cause.event.end().line.0 + 2;
    let stands_alone = cause.message.frames.is_empty() && cause.message.lead.is_empty();
    cause.kind() == Kind::Exception && stands_alone && is_at_the_end
}

fn source(case: &Case, log: &Log) -> Option<Source> {
    if let Some(frame) = forward_call(case, log) {
        return Some(Source { frame: frame.clone(), certainty: Certainty::ForwardCall });
    }
    // A message without a traceback borrows that of the exception it led to, but never a peer's.
    let borrows = case.cause.role == Role::Cause && case.cause.kind() != Kind::Exception;
    let lenders = case.consequences.iter().filter(|other| {
        borrows && (other.role != Role::Consequence || other.event.ranks == case.cause.event.ranks)
    });
    let mut members = std::iter::once(&case.cause).chain(&case.copies).chain(lenders);
    let frame = members.find_map(|member| member.user_frame())?.clone();
    let certainty = if case.cause.is_gpu_fault() { Certainty::NoticedThere } else { Certainty::RaisedThere };
    Some(Source { frame, certainty })
}

/// Anomaly mode prints the forward pass's stack as a warning, just before the backward pass raises.
fn forward_call<'a>(case: &Case, log: &'a Log) -> Option<&'a Frame> {
    let failed = case.cause.event.extent.start.line.0;
    let in_backward = |frame: &Frame| frame.function.contains("backward") || frame.code.contains("backward");
    let frames = &case.cause.message.frames;
    if case.cause.kind() != Kind::Exception || !(frames.is_empty() || frames.iter().any(in_backward)) {
        return None;
    }
    log.entries.iter().rev().find_map(|entry| {
        let Entry::Event(event) = entry else { return None };
        let is_just_before = event
            .extents()
            .any(|extent| failed.checked_sub(extent.start.line.0).is_some_and(|lines| lines < INCIDENT_GAP));
        let is_trace = event.chain[0].head().contains("Traceback of forward call");
        (is_trace && is_just_before).then(|| frames::innermost_user_frame(&event.chain[0].frames))?
    })
}

/// One line for each different consequence, the other exceptions of the cause's chain included.
fn related(case: &Case, log: usize) -> Vec<Related> {
    let chain = case.cause.event.chain.iter().filter(|message| !std::ptr::eq(*message, case.cause.message));
    let chain =
        chain.map(|message| Related { log, span: message.lines[0].span, message: message.one_line(0) });
    let mut kinds = HashSet::new();
    let others = case
        .consequences
        .iter()
        .filter(|other| other.card_id().is_none_or(|id| kinds.insert((id, other.kind()))));
    let others = others.map(|other| Related { log, span: other.span(), message: other.headline() });
    let mut related: Vec<Related> = chain.chain(others).collect();
    related.sort_by_key(|related| related.span.start);
    let mut seen = HashSet::new();
    related.retain(|related| {
        seen.len() < MAX_RELATED && seen.insert(log::without_numbers(&related.message).into_owned())
    });
    related
}
