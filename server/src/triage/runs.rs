//! Divides a log into the runs that were appended to it.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::incident::{INCIDENT_GAP, is_copy};
use super::program::Program;
use super::stack;
use super::suspect::Suspect;
use crate::cards::{Deck, Role, Severity};
use crate::log::{Entry, Kind, Log, OUTPUT_BUFFER_BYTES, RunSign};

#[derive(Default)]
pub(super) struct Run<'a> {
    /// What was typed to start it, if the log shows that.
    command: Option<&'a str>,
    pub(super) suspects: Vec<Suspect<'a>>,
}

/// What the log shows of the program that a run ran.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Unknown,
    /// The command only asked a script for its help, or handed it to a tool.
    Nothing,
    /// The file's name, without its folder, which a prompt and a traceback spell differently.
    Script(String),
}

impl Run<'_> {
    /// The Python file that its command names.
    pub(super) fn script(&self) -> Option<String> {
        match Program::run_by(self.command?, Path::new(""))? {
            Program::Script(path) => Some(path.to_string_lossy().into_owned()),
            Program::Module(..) => None,
        }
    }

    pub(super) fn subject(&self) -> Subject {
        if let Some(script) = self.script() {
            return Subject::of(&script);
        }
        if self.command.is_some_and(|command| command.contains(".py")) {
            return Subject::Nothing;
        }
        let mut crashes = self.suspects.iter().filter(|suspect| suspect.severity() == Severity::Error);
        crashes.find_map(|crash| stack::entry_script(crash.event)).map_or(Subject::Unknown, Subject::of)
    }
}

impl Subject {
    fn of(script: &str) -> Self {
        Self::Script(script.rsplit(['/', '\\']).next().unwrap_or(script).to_owned())
    }

    /// Whether one of the `later` runs may have run the same program.
    pub(super) fn is_run_again(&self, later: &HashSet<Self>) -> bool {
        match self {
            Self::Script(_) => later.contains(self) || later.contains(&Self::Unknown),
            Self::Unknown => later.iter().any(|subject| *subject != Self::Nothing),
            Self::Nothing => !later.is_empty(),
        }
    }
}

/// There is always one run, and the last may have no suspects.
pub(super) fn split<'a>(log: &'a Log, deck: &Deck) -> Vec<Run<'a>> {
    let mut stretches: Vec<(Option<&RunSign>, Vec<Suspect>)> = vec![(None, Vec::new())];
    for entry in &log.entries {
        match (entry, stretches.last_mut()) {
            // Ranks that die together leave many of these, so one counts only if it is all there is.
            (Entry::Event(event), _) if event.chain[0].kind == Kind::CutOffTraceback => {}
            (Entry::Event(event), Some((_, suspects))) => suspects.extend(Suspect::new(event, deck)),
            (Entry::RunStart(sign), _) => stretches.push((Some(sign), Vec::new())),
            (_, None) => {}
        }
    }
    let mut runs: Vec<Run> = Vec::new();
    for (sign, suspects) in stretches {
        match (runs.last_mut(), sign) {
            (Some(run), Some(sign)) if !starts_a_run(sign, &run.suspects, &suspects) => {
                run.suspects.extend(suspects)
            }
            (_, Some(RunSign::Prompt { command })) => runs.push(Run { command: Some(command), suspects }),
            _ => runs.push(Run { command: None, suspects }),
        }
    }
    let mut runs: Vec<Run> = runs.into_iter().flat_map(split_where_the_dead_speak).collect();
    mark_outlived(runs.iter_mut().flat_map(|run| &mut run.suspects), log);
    runs
}

/// A process dies once. So a new run has begun when a rank fails after the launcher reported its death, or
/// when a lone program dies again at the same line.
fn split_where_the_dead_speak(run: Run) -> Vec<Run> {
    // Ranks without a prefix look like lone programs, but their launcher or their peers report too.
    let is_a_job = run
        .suspects
        .iter()
        .any(|suspect| suspect.role >= Role::Consequence && suspect.severity() == Severity::Error);
    let mut runs = Vec::new();
    let mut current = Run { command: run.command, suspects: Vec::new() };
    let mut failed_ranks = BTreeSet::<u32>::new();
    let mut dead_ranks = BTreeSet::new();
    for suspect in run.suspects {
        if suspect.kind() == Kind::Exception && suspect.severity() == Severity::Error {
            let ranks = &suspect.event.ranks;
            if !dead_ranks.is_disjoint(ranks) || (!is_a_job && dies_again(&suspect, &current.suspects)) {
                runs.push(std::mem::take(&mut current));
                dead_ranks.clear();
            }
            failed_ranks.extend(ranks);
            if suspect.role == Role::Wrapper && ranks.is_empty() {
                dead_ranks.append(&mut failed_ranks);
            }
        }
        current.suspects.push(suspect);
    }
    runs.push(current);
    runs
}

fn dies_again(suspect: &Suspect, before: &[Suspect]) -> bool {
    let Some(last) = before.iter().rfind(|earlier| earlier.event.ends_a_lone_program()) else { return false };
    suspect.event.ends_a_lone_program() && is_copy(last, suspect)
}

/// A caught error is outlived if much output follows it before the next error that is not.
fn mark_outlived<'a, 'log: 'a>(suspects: impl DoubleEndedIterator<Item = &'a mut Suspect<'log>>, log: &Log) {
    let mut next_offset = log.length;
    let mut next_line = log.last_line;
    for suspect in suspects.rev().filter(|suspect| suspect.severity() == Severity::Error) {
        let end = suspect.event.end();
        let goes_on = next_offset.0 > end.offset.0 + OUTPUT_BUFFER_BYTES && next_line.0 > end.line.0 + 100;
        suspect.is_outlived = goes_on && suspect.seems_caught();
        if !suspect.is_outlived {
            next_offset = suspect.event.extent.start.offset;
            next_line = suspect.event.extent.start.line;
        }
    }
}

fn starts_a_run(sign: &RunSign, before: &[Suspect], after: &[Suspect]) -> bool {
    let is_error = |suspect: &&Suspect| suspect.severity() == Severity::Error;
    // A banner may follow its own run's first warnings, so without an end before it, it starts nothing.
    let Some(last_error) = before.iter().rfind(is_error) else {
        return matches!(sign, RunSign::Prompt { .. });
    };
    let has_ended = before
        .iter()
        .filter(is_error)
        .any(|error| error.kind() != Kind::BareLine || error.role != Role::Cause);
    // A slow rank prints its start-up after a quick one has failed, and then the launcher reports.
    let is_still_dying = last_error.role < Role::Wrapper
        && after.iter().find(is_error).is_some_and(|next| {
            let is_near = next.span().start.line.0 <= last_error.event.end().line.0 + INCIDENT_GAP;
            let (ranks, next_ranks) = (&last_error.event.ranks, &next.event.ranks);
            let is_another_rank =
                !ranks.is_empty() && !next_ranks.is_empty() && ranks.is_disjoint(next_ranks);
            is_near && (next.role >= Role::Consequence || is_another_rank)
        });
    match sign {
        RunSign::Prompt { .. } => true,
        RunSign::Banner => !is_still_dying || last_error.event.ranks.is_empty(),
        RunSign::RepeatedOpening => has_ended && !is_still_dying,
        RunSign::Progress => {
            // The other ranks of a job may train on after one has died, until their launcher stops them.
            let is_reported_later =
                after.iter().find(is_error).is_some_and(|next| next.role >= Role::Consequence);
            let died_alone = before.iter().filter(is_error).any(|error| error.event.ends_a_lone_program());
            last_error.role == Role::Wrapper || (died_alone && !is_reported_later)
        }
    }
}
