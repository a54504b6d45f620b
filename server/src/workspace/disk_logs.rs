//! The logs that a watcher has read, diagnosed a job at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::diagnostic::Diagnostic;
use super::engine::{Engine, NamedLog, RunContext};
use super::sources::Sources;
use crate::cards::Role;
use crate::host::watch::{Update, WatchedLog};
use crate::triage;

#[derive(Default)]
pub(super) struct DiskLogs {
    /// By [`triage::job_of`], then by path.
    jobs: BTreeMap<String, BTreeMap<PathBuf, WatchedLog>>,
    stale_jobs: BTreeSet<String>,
    /// The jobs of which a log is still being read.
    unfinished_jobs: BTreeSet<String>,
    /// What these held while they were too old to follow counts too.
    pinned: BTreeSet<PathBuf>,
}

pub(super) struct DiagnosedJob<'a> {
    pub(super) logs: Vec<(&'a WatchedLog, Vec<Diagnostic>)>,
    pub(super) notices: Vec<String>,
}

impl DiskLogs {
    /// Takes the logs out of the update, and leaves the rest.
    pub(super) fn take(&mut self, update: &mut Update) {
        for path in update.ended.iter().chain(&update.dropped) {
            let job = job_of(path);
            if let Some(logs) = self.jobs.get_mut(&job) {
                logs.remove(path);
                self.stale_jobs.insert(job);
            }
        }
        self.jobs.retain(|_, logs| !logs.is_empty());
        for log in update.read.drain(..) {
            let job = job_of(&log.path);
            self.stale_jobs.insert(job.clone());
            self.jobs.entry(job).or_default().insert(log.path.clone(), log);
        }
        if let Some(behind) = &update.behind {
            let unfinished: BTreeSet<String> = behind.iter().map(|path| job_of(path)).collect();
            self.stale_jobs.extend(self.unfinished_jobs.difference(&unfinished).cloned());
            self.unfinished_jobs = unfinished;
        }
    }

    pub(super) fn pin(&mut self, pinned: BTreeSet<PathBuf>) {
        self.stale_jobs.extend(self.pinned.symmetric_difference(&pinned).map(|path| job_of(path)));
        self.pinned = pinned;
    }

    pub(super) fn diagnose_again(&mut self, log: &Path) {
        self.stale_jobs.insert(job_of(log));
    }

    pub(super) fn diagnose_all_again(&mut self) {
        self.stale_jobs.extend(self.jobs.keys().cloned());
    }

    pub(super) fn has_work(&self) -> bool {
        !self.stale_jobs.is_empty()
    }

    /// `None` once every job is up to date.
    pub(super) fn diagnose_next(&mut self, engine: &Engine, sources: &Sources) -> Option<DiagnosedJob<'_>> {
        // Job numbers and dates rise, so the last is likeliest to be news.
        let job = self.stale_jobs.pop_last()?;
        let members: Vec<&WatchedLog> = self.jobs.get(&job).into_iter().flat_map(BTreeMap::values).collect();
        let names: Vec<String> = members.iter().map(|member| member.path.display().to_string()).collect();
        let runs: Vec<RunContext> = members.iter().map(|member| run_of(member)).collect();
        let named =
            (0..members.len()).map(|at| NamedLog { name: &names[at], log: &members[at].log, run: &runs[at] });
        let mut diagnosis = engine.diagnose(&named.collect::<Vec<_>>(), sources);
        if self.unfinished_jobs.contains(&job) {
            // Their cause may be in the log that is still being read.
            diagnosis
                .diagnostics
                .retain(|found| found.card().is_none_or(|card| card.role < Role::Consequence));
        }
        let mut logs = Vec::new();
        for (member, name) in members.into_iter().zip(&names) {
            let own = diagnosis.diagnostics.extract_if(.., |found| found.place.name == *name);
            let is_new = |found: &Diagnostic| {
                found.place.extents.iter().any(|extent| extent.end.line >= member.first_new_line)
            };
            let is_pinned = self.pinned.contains(&member.path);
            logs.push((member, own.filter(|found| is_pinned || is_new(found)).collect()));
        }
        Some(DiagnosedJob { logs, notices: diagnosis.notices })
    }
}

fn run_of(log: &WatchedLog) -> RunContext {
    RunContext::of_log_at(&log.path, log.stamp.modified)
}

fn job_of(path: &Path) -> String {
    triage::job_of(&path.to_string_lossy())
}
