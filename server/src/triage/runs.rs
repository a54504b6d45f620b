//! Divides a log into the runs that were appended to it.

use std::collections::BTreeSet;

use super::incident::INCIDENT_GAP;
use super::suspect::Suspect;
use crate::cards::{Deck, Role, Severity};
use crate::log::{Entry, Kind, Log, RunSign};

/// Python can flush this much standard output after a fatal traceback.
const OUTPUT_BUFFER_BYTES: u64 = 8192;

/// The suspects of each run. The last run may have none.
pub(super) fn split<'a>(log: &'a Log, deck: &Deck) -> Vec<Vec<Suspect<'a>>> {
    let mut stretches: Vec<(Option<RunSign>, Vec<Suspect>)> = vec![(None, Vec::new())];
    for entry in &log.entries {
        match (entry, stretches.last_mut()) {
            (Entry::Event(event), Some((_, suspects))) => suspects.extend(Suspect::new(event, deck)),
            (Entry::RunStart(sign), _) => stretches.push((Some(*sign), Vec::new())),
            (_, None) => {}
        }
    }
    let mut runs: Vec<Vec<Suspect>> = Vec::new();
    for (sign, suspects) in stretches {
        match (runs.last_mut(), sign) {
            (Some(run), Some(sign)) if !starts_a_run(sign, run, &suspects) => run.extend(suspects),
            _ => runs.push(suspects),
        }
    }
    let mut runs: Vec<_> = runs.into_iter().flat_map(split_where_a_dead_rank_speaks).collect();
    mark_outlived(runs.iter_mut().flatten(), log);
    runs
}

/// Once the launcher has reported a rank's death, another traceback from that rank is from a new run.
fn split_where_a_dead_rank_speaks(suspects: Vec<Suspect>) -> Vec<Vec<Suspect>> {
    let mut runs = vec![Vec::new()];
    let (mut failed, mut dead) = (BTreeSet::<u32>::new(), BTreeSet::new());
    for suspect in suspects {
        if suspect.kind() == Kind::Exception && suspect.severity() == Severity::Error {
            let ranks = &suspect.event.ranks;
            if !dead.is_disjoint(ranks) {
                runs.push(Vec::new());
                dead.clear();
            }
            failed.extend(ranks);
            if suspect.role == Role::Wrapper && ranks.is_empty() {
                dead.append(&mut failed);
            }
        }
        runs.last_mut().expect("there is always a run").push(suspect);
    }
    runs
}

fn mark_outlived<'a, 'log: 'a>(suspects: impl DoubleEndedIterator<Item = &'a mut Suspect<'log>>, log: &Log) {
    let (mut next_offset, mut next_line) = (log.length, log.last_line);
    for suspect in suspects.rev().filter(|suspect| suspect.severity() == Severity::Error) {
        let end = suspect.event.end();
        let goes_on = next_offset.0 > end.offset.0 + OUTPUT_BUFFER_BYTES && next_line.0 > end.line.0 + 100;
        suspect.is_outlived = goes_on && suspect.seems_caught();
        (next_offset, next_line) = (suspect.event.extent.start.offset, suspect.event.extent.start.line);
    }
}

fn starts_a_run(sign: RunSign, before: &[Suspect], after: &[Suspect]) -> bool {
    let is_error = |suspect: &&Suspect| suspect.severity() == Severity::Error;
    // A banner may follow its own run's first warnings, so without an end before it, it starts nothing.
    let Some(last_error) = before.iter().rfind(is_error) else { return sign == RunSign::Prompt };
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
        RunSign::Prompt => true,
        RunSign::Banner => !is_still_dying || last_error.event.ranks.is_empty(),
        RunSign::RepeatedOpening => has_ended && !is_still_dying,
    }
}
