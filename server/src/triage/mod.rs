//! Events to failures. Does no I/O, and starts afresh each time, since later input can change a verdict.
//!
//! [`suspect`] judges each event alone, [`runs`] divides them into runs, [`incident`] picks each cause and
//! folds the rest under it, [`describe`] makes a failure of it, and [`job`] folds across files.

mod collective;
mod describe;
mod ending;
mod evidence;
mod frames;
mod incident;
mod involvement;
mod job;
mod loss;
mod mention;
mod probe;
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
use crate::log::{Frame, Log, Span, Surroundings};

const MAX_RELATED: usize = 20;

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
    probe::add_what_it_saw(&mut failures, logs, deck);
    failures.iter_mut().for_each(|failure| failure.take_last_resort(deck));
    failures.sort_by_key(|failure| (failure.log, failure.span.start));
    failures
}

fn failures_of_one_log(log: &Log, index: usize, deck: &Deck) -> Vec<Failure> {
    let mut failures = Vec::new();
    let mut later_subjects = HashSet::new();
    for run in runs::split(log, deck).into_iter().rev() {
        let subject = run.subject();
        let typed_script = run.script();
        for case in incident::cases(run.suspects) {
            let mut failure = describe::failure(&case, log, index, deck);
            let script = (case.members().find_map(|member| stack::entry_script(member.event)))
                .or(typed_script.as_deref())
                .or_else(|| stack::outermost_user_file(&case));
            failure.entry_script = script.map(str::to_owned);
            if subject.is_run_again(&later_subjects) {
                failure.mark_earlier();
            }
            failures.push(failure);
        }
        later_subjects.insert(subject);
    }
    failures.sort_by_key(|failure| failure.span.start);
    if !failures.iter().any(|failure| failure.is_reported && failure.severity == Severity::Error) {
        failures.extend(describe::obscure_ending(log, index, deck));
    }
    loss::add_bad_losses(&mut failures, log, index, deck);
    evidence::add_log_facts(&mut failures, log);
    failures.iter_mut().for_each(|failure| failure.reconsider(deck));
    failures
}
