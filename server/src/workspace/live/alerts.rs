//! Decides which failures of background jobs are worth a notification.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use super::occurrence::Route;
use super::occurrences::Occurrences;
use super::snapshot::Problem;
use crate::cards::Severity;

/// Time for the rest of the job to die, and for a terminal to show the same failure.
const SETTLING_TIME: Duration = Duration::from_millis(900);

pub(super) struct Alerts {
    /// What failed before the editor was opened is no news.
    started: SystemTime,
    /// By the id of an occurrence.
    known: HashMap<u64, Alert>,
}

#[derive(Clone, Copy, PartialEq)]
enum Alert {
    WaitingSince(Instant),
    Told,
}

impl Alerts {
    pub(super) fn new() -> Self {
        Self { started: SystemTime::now(), known: HashMap::new() }
    }

    pub(super) fn are_waiting(&self) -> bool {
        self.known.values().any(|alert| *alert != Alert::Told)
    }

    /// A problem is told of once, however many members of a sweep run into it.
    pub(super) fn take_due(&mut self, problems: &[Problem], occurrences: &Occurrences) -> Vec<Problem> {
        let mut due = Vec::new();
        let mut still_known = HashMap::new();
        for problem in problems.iter().filter(|problem| self.is_news(problem, occurrences)) {
            let known = problem.occurrences.iter().find_map(|id| self.known.get(id)).copied();
            let mut alert = known.unwrap_or(Alert::WaitingSince(Instant::now()));
            if matches!(alert, Alert::WaitingSince(since) if since.elapsed() >= SETTLING_TIME) {
                due.push(problem.clone());
                alert = Alert::Told;
            }
            still_known.extend(problem.occurrences.iter().map(|&id| (id, alert)));
        }
        // An edit that is undone brings a problem back, and that is no news.
        self.known.retain(|id, alert| *alert == Alert::Told && occurrences.get(*id).is_some());
        self.known.extend(still_known);
        due
    }

    fn is_news(&self, problem: &Problem, occurrences: &Occurrences) -> bool {
        let latest = problem.occurrences.first().and_then(|id| occurrences.get(*id));
        let is_on_disk =
            latest.is_some_and(|latest| latest.sightings().any(|seen| matches!(seen.route, Route::Disk(..))));
        problem.annotation.diagnostic.severity == Severity::Error
            && problem.time > self.started
            && is_on_disk
            && problem.stream.is_none()
    }
}
