//! Follows logs on disk, for the server and for `scan --follow`. Knows no LSP type.
//!
//! [`crawl`] finds the logs in a [`scope`], [`followed`] and [`tail`] read what is new in each, [`pace`]
//! says when to poll, and [`events`] bring a poll forward. [`attempt`] knows a rerun in a new log.

mod attempt;
mod crawl;
mod events;
mod followed;
mod listing;
mod pace;
mod scope;
mod stamp;
mod tail;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

pub(crate) use attempt::Attempt;
pub(crate) use events::Waker;
pub(crate) use followed::tells_more;
pub(crate) use scope::Scope;
pub(crate) use stamp::Stamp;

use crate::log::Log;
use crate::render::Finding;
use crate::workspace::engine::Engine;
use crawl::Crawl;
use events::Events;
use followed::{Change, Followed};
use pace::{Pace, Round, TICK};

/// Old ones count too, since any may be written again.
const MAX_LOGS: usize = 10_000;
/// Between polls, however many events there are.
const SHORTEST_REST: Duration = Duration::from_millis(50);

pub(crate) struct Watcher {
    scope: Scope,
    /// Followed whatever their age or place.
    pinned: BTreeSet<PathBuf>,
    crawl: Crawl,
    logs: BTreeMap<PathBuf, Followed>,
    events: Events,
    /// The jobs that must be diagnosed again.
    stale: BTreeSet<String>,
    update: Update,
    last_poll_took: Duration,
}

/// What has changed since the last poll.
#[derive(Default)]
pub(crate) struct Update {
    /// Logs that were deleted, truncated or rewritten. What was found in them is over.
    pub(crate) ended: Vec<PathBuf>,
    /// Logs that are no longer followed.
    pub(crate) dropped: Vec<PathBuf>,
    pub(crate) reports: Vec<Report>,
    /// Every Python file in scope.
    pub(crate) sources: Option<Vec<PathBuf>>,
    pub(crate) notices: Vec<String>,
}

/// All that is found in one log, after the logs of its job have been read together.
pub(crate) struct Report {
    pub(crate) path: PathBuf,
    /// Stays the same for as long as the log only grows.
    pub(crate) origin: Stamp,
    pub(crate) written: SystemTime,
    /// `None` until it has a whole line.
    pub(crate) attempt: Option<Attempt>,
    pub(crate) findings: Vec<Finding>,
}

impl Watcher {
    pub(crate) fn new() -> Self {
        let (scope, pinned, crawl, logs, stale, update, last_poll_took) = Default::default();
        Self { scope, pinned, crawl, logs, events: Events::new(), stale, update, last_poll_took }
    }

    pub(crate) fn waker(&self) -> Waker {
        self.events.waker()
    }

    pub(crate) fn set_scope(&mut self, scope: Scope) {
        (self.crawl, self.scope) = (Crawl::new(&scope), scope);
        self.drop_unwanted();
        self.logs.values_mut().for_each(|followed| followed.pace = Pace::NOW);
        self.scope.files.clone().into_iter().for_each(|file| _ = self.add_named(file));
    }

    pub(crate) fn pin(&mut self, pinned: BTreeSet<PathBuf>) {
        let changed: Vec<PathBuf> = self.pinned.symmetric_difference(&pinned).cloned().collect();
        self.pinned = pinned;
        for path in changed {
            let job = self.add_named(path).job.clone();
            self.stale.insert(job);
        }
        self.drop_unwanted();
    }

    /// For when the settings or the stored threads have changed.
    pub(crate) fn diagnose_again(&mut self) {
        self.stale.extend(self.logs.values().map(|followed| followed.job.clone()));
    }

    /// For when the cards have changed, since they decide which lines are kept.
    pub(crate) fn read_again(&mut self) {
        for followed in self.logs.values_mut() {
            followed.tail.iter_mut().for_each(tail::Tail::rewind);
            followed.pace = Pace::NOW;
        }
    }

    pub(crate) fn poll(&mut self, engine: &Engine) -> Update {
        let start = Instant::now();
        for (folder, logs) in self.crawl.advance(&self.scope) {
            self.events.subscribe(&folder);
            for log in logs {
                self.logs.entry(log).or_insert_with_key(|log| Followed::new(log));
            }
        }
        self.keep_the_newest();
        self.update.sources = self.crawl.take_sources();
        self.update.notices.extend(self.crawl.notice.take());
        self.read(engine);
        self.diagnose(engine);
        self.last_poll_took = start.elapsed();
        std::mem::take(&mut self.update)
    }

    /// Returns when it is time for the next poll.
    pub(crate) fn wait(&mut self) {
        let is_behind =
            self.crawl.is_behind() || self.logs.values().any(|followed| followed.pace.is_urgent());
        // Resting in proportion to the work keeps busy logs from taking a core from the job that writes them.
        let rest =
            if is_behind { Duration::ZERO } else { (self.last_poll_took * 10).clamp(SHORTEST_REST, TICK) };
        std::thread::sleep(rest);
        for path in self.events.wait(if is_behind { Duration::ZERO } else { TICK - rest }) {
            match self.logs.get_mut(&path) {
                Some(followed) => followed.pace = Pace::NOW,
                None => self.crawl.hurry(path.parent().unwrap_or(&path)),
            }
        }
    }

    fn read(&mut self, engine: &Engine) {
        let round = Round::new(self.logs.values().map(|followed| &followed.pace));
        self.logs.retain(|path, followed| {
            if !followed.pace.is_due(&round) {
                return true;
            }
            let is_pinned = self.pinned.contains(path);
            let max_age = if is_pinned { Duration::MAX } else { self.scope.max_age };
            let change = followed.look(path, max_age, engine, &round).unwrap_or_else(|error| {
                if error.kind() != std::io::ErrorKind::NotFound {
                    self.update.notices.push(format!("cannot read {}: {error}", path.display()));
                }
                Change::None
            });
            match change {
                Change::None => {
                    return followed.tail.is_some() || is_pinned || self.scope.files.contains(path);
                }
                Change::Read => {}
                Change::Ended => self.update.ended.push(path.clone()),
                Change::TooOld => self.update.dropped.push(path.clone()),
            }
            self.stale.insert(followed.job.clone());
            true
        });
    }

    fn diagnose(&mut self, engine: &Engine) {
        if self.stale.is_empty() {
            return;
        }
        // The cause may be in the one log of a job that is still being read.
        let is_behind = self.logs.values().filter(|followed| followed.pace.is_urgent());
        let waiting: BTreeSet<&String> = is_behind.map(|followed| &followed.job).collect();
        let stale: BTreeSet<String> = self.stale.extract_if(.., |job| !waiting.contains(job)).collect();
        let mut jobs: BTreeMap<&String, Vec<(&PathBuf, &tail::Tail, &Log)>> = BTreeMap::new();
        for (path, followed) in &self.logs {
            let (Some(tail), Some(log)) = (&followed.tail, &followed.log) else { continue };
            if let Some(job) = stale.get(&followed.job) {
                jobs.entry(job).or_default().push((path, tail, log));
            }
        }
        for members in jobs.into_values() {
            let names: Vec<String> = members.iter().map(|(path, ..)| path.display().to_string()).collect();
            let logs: Vec<_> =
                names.iter().zip(&members).map(|(name, (.., log))| (name.as_str(), *log)).collect();
            let mut diagnosis = engine.diagnose(&logs);
            self.update.notices.append(&mut diagnosis.notices);
            for (name, (path, tail, _)) in names.iter().zip(members) {
                let is_new = |finding: &Finding| {
                    finding.extents.iter().any(|extent| extent.end.line >= tail.first_new_line)
                };
                let own = diagnosis.findings.extract_if(.., |finding| finding.path == *name);
                let findings = own.filter(|finding| self.pinned.contains(path) || is_new(finding)).collect();
                let (origin, written) = (tail.origin, tail.stamp.modified);
                let attempt = tail.first_line().map(|line| Attempt::new(path, &line, tail.began));
                self.update.reports.push(Report { path: path.clone(), origin, written, attempt, findings });
            }
        }
    }

    fn add_named(&mut self, path: PathBuf) -> &Followed {
        path.parent().into_iter().for_each(|folder| self.events.subscribe(folder));
        let followed = self.logs.entry(path).or_insert_with_key(|path| Followed::new(path));
        followed.pace = Pace::NOW;
        followed
    }

    fn keep_the_newest(&mut self) {
        let Some(excess) = self.logs.len().checked_sub(MAX_LOGS).filter(|&excess| excess > 0) else { return };
        let found = self
            .logs
            .iter()
            .filter(|(path, _)| !self.pinned.contains(*path) && !self.scope.files.contains(path));
        let dated = found.map(|(path, followed)| {
            let stamp = followed.tail.as_ref().map(|tail| tail.stamp).or_else(|| Stamp::of_file(path));
            (stamp.map(|stamp| stamp.modified), path.clone())
        });
        dated.collect::<BTreeSet<_>>().into_iter().take(excess).for_each(|(_, path)| self.drop_log(path));
        self.update
            .notices
            .push(format!("more than {MAX_LOGS} logs; the oldest are followed only while open"));
    }

    fn drop_unwanted(&mut self) {
        let unwanted =
            self.logs.keys().filter(|path| !self.pinned.contains(*path) && !self.scope.reaches(path));
        unwanted.cloned().collect::<Vec<_>>().into_iter().for_each(|path| self.drop_log(path));
    }

    fn drop_log(&mut self, path: PathBuf) {
        if let Some(Followed { job, log: Some(_), .. }) = self.logs.remove(&path) {
            self.stale.insert(job);
            self.update.dropped.push(path);
        }
    }
}

impl Update {
    pub(crate) fn is_empty(&self) -> bool {
        let Self { ended, dropped, reports, sources, notices } = self;
        ended.is_empty()
            && dropped.is_empty()
            && reports.is_empty()
            && sources.is_none()
            && notices.is_empty()
    }
}
