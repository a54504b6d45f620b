//! Groups the ranks of a job that hangs by where they stand, and marks the line of the odd one out.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{file_name, fold, has_card, is_one_job};
use crate::base::facts::Origin;
use crate::cards::Severity;
use crate::log::{Log, NoteContent, Standpoint};
use crate::triage::Failure;

const CARD: [&str; 1] = ["no-progress"];
const MAX_GROUPS: usize = 5;
const MAX_RANKS_LISTED: usize = 8;
/// A rank in one of these only waits for the others.
const COLLECTIVES: [&str; 10] = [
    "barrier",
    "all_",
    "broadcast",
    "reduce",
    "gather",
    "scatter",
    "recv",
    "wait",
    "init_process",
    "backward",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Motion {
    Running,
    Stalled,
}

/// Where each rank last stood. A lone process has no rank.
type Stands<'a> = BTreeMap<Option<u32>, (Motion, &'a Standpoint)>;

/// The ranks that stand at one place, as a card's template reads them.
#[derive(Serialize)]
struct Group<'a> {
    ranks: Vec<u32>,
    count: usize,
    place: String,
    activity: Option<&'a str>,
    caller: Option<&'a str>,
    running: bool,
    waiting: bool,
    #[serde(skip)]
    standpoint: &'a Standpoint,
}

pub(super) fn compare_ranks(failures: &mut Vec<Failure>, logs: &[(&str, &Log)]) {
    let is_hang = |failure: &Failure| has_card(failure, &CARD) && !failure.earlier;
    for index in (0..failures.len()).rev() {
        let is_same_hang =
            |other: &Failure| is_hang(other) && is_one_job(logs, other.log, failures[index].log);
        if is_hang(&failures[index])
            && let Some(first) = failures[..index].iter().position(is_same_hang)
        {
            failures[first].severity = failures[first].severity.min(failures[index].severity);
            fold(failures, index, first);
        }
    }
    for failure in failures.iter_mut().filter(|failure| is_hang(failure)) {
        let mut stands = Stands::new();
        for (index, (_, log)) in logs.iter().enumerate() {
            if is_one_job(logs, index, failure.log) {
                stands.extend(last_stands(log));
            }
        }
        describe(failure, &stands);
    }
}

fn last_stands(log: &Log) -> Stands<'_> {
    let mut stands = Stands::new();
    for note in log.probe_notes.iter() {
        match &note.content {
            NoteContent::Stalled(standpoint) => {
                stands.insert(note.rank, (Motion::Stalled, standpoint));
            }
            NoteContent::Running(standpoint) => {
                stands.insert(note.rank, (Motion::Running, standpoint));
            }
            NoteContent::Resumed => {
                stands.remove(&note.rank);
                if !is_any_stalled(&stands) {
                    stands.clear();
                }
            }
            _ => {}
        }
    }
    stands
}

fn is_any_stalled(stands: &Stands) -> bool {
    stands.values().any(|(motion, _)| *motion == Motion::Stalled)
}

fn describe(failure: &mut Failure, stands: &Stands) {
    if !is_any_stalled(stands) {
        if failure.severity == Severity::Warning {
            failure.severity = Severity::Hint;
            failure.facts.set(Origin::Probe, "resumed", true);
        }
        return;
    }
    // The card lists the ranks' lines itself.
    failure.stops.clear();
    let groups = groups(stands);
    if let (Some(source), Some(odd)) = (&mut failure.source, groups.first()) {
        source.frame.path = odd.standpoint.place.path.clone();
        source.frame.line = odd.standpoint.place.line;
        source.frame.code.clear();
        let is_odd =
            |(_, (_, standpoint)): &(&Option<u32>, &(Motion, &Standpoint))| *standpoint == odd.standpoint;
        failure.ranks = stands.iter().filter(is_odd).filter_map(|(rank, _)| *rank).collect();
    }
    failure.facts.set(Origin::Probe, "groups", &groups[..groups.len().min(MAX_GROUPS)]);
}

/// The odd one out first: one that does not wait for the others, or else the fewest ranks.
fn groups<'a>(stands: &Stands<'a>) -> Vec<Group<'a>> {
    let mut ranks_by_stand: BTreeMap<(Motion, &Standpoint), Vec<u32>> = BTreeMap::new();
    for (rank, stand) in stands {
        ranks_by_stand.entry(*stand).or_default().extend(*rank);
    }
    let mut groups = Vec::new();
    for ((motion, standpoint), mut ranks) in ranks_by_stand {
        let count = ranks.len();
        ranks.truncate(MAX_RANKS_LISTED);
        let activity = standpoint.activity.as_deref();
        let is_in_a_collective =
            COLLECTIVES.iter().any(|word| activity.is_some_and(|name| name.contains(word)));
        groups.push(Group {
            ranks,
            count,
            place: format!("{}:{}", file_name(&standpoint.place.path), standpoint.place.line),
            activity,
            caller: standpoint.caller.as_deref(),
            running: motion == Motion::Running,
            waiting: motion == Motion::Stalled && is_in_a_collective,
            standpoint,
        });
    }
    groups.sort_by_key(|group| (group.waiting, group.count));
    groups
}
