//! The failures of runs, each once, however many routes it arrived by.
//!
//! A failure is over as soon as any route takes it back: by a rerun, a truncation or an edit of the log. It is
//! remembered while another route still holds it, so that this route cannot bring its mark back.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tower_lsp::lsp_types::Url;

use super::annotation::Annotation;
use super::from_proto;
use super::locate::{Locator, Run};
use super::mark::Mark;
use crate::cards::Severity;
use crate::host::watch::Stamp;
use crate::render::Finding;

/// The same error by two routes within this time is one failure.
const SAME_FAILURE_WITHIN: Duration = Duration::from_secs(60);
/// Failures that are over, in logs that are no longer followed.
const MAX_REMEMBERED: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Route {
    Disk(PathBuf, Stamp),
    Document(Url),
    Stream(String),
}

/// Oldest first.
#[derive(Default)]
pub(super) struct Failures(Vec<Failure>);

pub(super) struct Failure {
    likeness: Likeness,
    sightings: Vec<Sighting>,
    pub(super) run: Run,
    marking: Marking,
    pub(super) is_over: bool,
    /// By the user's command.
    pub(super) is_cleared: bool,
}

pub(super) struct Sighting {
    pub(super) route: Route,
    pub(super) annotation: Arc<Annotation>,
    /// How many findings like it come before it on its route. Unlike a line number, this survives edits.
    occurrence: usize,
    is_followed: bool,
}

/// The card, or else the message, and the source line.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Likeness(String, Option<(String, u32)>);

enum Marking {
    Due,
    NotFound,
    Placed(Mark),
    Erased(SystemTime),
}

impl Failures {
    /// Takes all that is now found on one route.
    pub(super) fn report(&mut self, route: &Route, run: &Run, annotations: &[Arc<Annotation>]) {
        let mut counts: HashMap<Likeness, usize> = HashMap::new();
        let mut current = Vec::new();
        for annotation in annotations {
            let likeness = Likeness::of(&annotation.finding);
            let occurrence = *counts.entry(likeness.clone()).and_modify(|count| *count += 1).or_default();
            if !annotation.finding.earlier && annotation.finding.severity <= Severity::Warning {
                let (route, annotation) = (route.clone(), annotation.clone());
                current.push((likeness, Sighting { route, annotation, occurrence, is_followed: true }));
            }
        }
        for failure in &mut self.0 {
            let Some(index) = failure.sightings.iter().position(|seen| seen.route == *route) else {
                continue;
            };
            let before = &failure.sightings[index];
            let is_same = |(likeness, seen): &(Likeness, Sighting)| {
                *likeness == failure.likeness && seen.occurrence == before.occurrence
            };
            match current.iter().position(is_same) {
                Some(still) => failure.renew(index, current.remove(still).1),
                None => failure.is_over |= failure.sightings.remove(index).is_followed,
            }
        }
        self.0.retain(|failure| !failure.sightings.is_empty());
        current.into_iter().for_each(|(likeness, sighting)| self.add(likeness, sighting, run));
    }

    /// What these routes showed is over.
    pub(super) fn end(&mut self, is_ended: impl Fn(&Route) -> bool) {
        for failure in &mut self.0 {
            failure.is_over |= failure.sightings.extract_if(.., |seen| is_ended(&seen.route)).count() > 0;
        }
        self.0.retain(|failure| !failure.sightings.is_empty());
    }

    /// These routes are no longer followed, which says nothing about their failures.
    pub(super) fn unfollow(&mut self, is_gone: impl Fn(&Route) -> bool) {
        let sightings = self.0.iter_mut().flat_map(|failure| &mut failure.sightings);
        sightings.filter(|seen| is_gone(&seen.route)).for_each(|seen| seen.is_followed = false);
        let is_memory = |failure: &Failure| failure.sightings().next().is_none();
        self.0.retain(|failure| {
            !is_memory(failure) || failure.is_over || matches!(failure.marking, Marking::Erased(_))
        });
        let excess =
            self.0.iter().filter(|failure| is_memory(failure)).count().saturating_sub(MAX_REMEMBERED);
        self.0.extract_if(.., |failure| is_memory(failure)).take(excess).for_each(drop);
    }

    pub(super) fn clear(&mut self) {
        self.0.iter_mut().for_each(|failure| (failure.is_over, failure.is_cleared) = (true, true));
    }

    /// For when there are new places to look.
    pub(super) fn search_again(&mut self) {
        let lost = self.0.iter_mut().filter(|failure| matches!(failure.marking, Marking::NotFound));
        lost.for_each(|failure| failure.marking = Marking::Due);
    }

    pub(super) fn place_marks(&mut self, locator: &Locator) {
        for failure in
            self.0.iter_mut().filter(|failure| !failure.is_over && matches!(failure.marking, Marking::Due))
        {
            let source = failure.sightings.iter().find_map(|seen| seen.annotation.finding.source.as_ref());
            let mark = source.and_then(|source| locator.mark(source, &failure.run));
            failure.marking = mark.map_or(Marking::NotFound, Marking::Placed);
        }
    }

    /// Erases each mark for which `keep` is false.
    pub(super) fn move_marks(&mut self, mut keep: impl FnMut(&mut Mark) -> bool) {
        for failure in self.0.iter_mut().filter(|failure| !failure.is_over) {
            if let Marking::Placed(mark) = &mut failure.marking
                && !keep(mark)
            {
                failure.marking = Marking::Erased(SystemTime::now());
            }
        }
    }

    /// Erases the marks of failures that were seen only in logs whose program has been run again since.
    /// The failures stand, since the new run may be another member of a sweep.
    pub(super) fn erase_marks(&mut self, is_rerun: impl Fn(&Route, SystemTime) -> bool) {
        for failure in self.0.iter_mut().filter(|failure| failure.sightings().next().is_some()) {
            let failed = failure.run.written;
            if !matches!(failure.marking, Marking::Erased(_))
                && failure.sightings().all(|seen| is_rerun(&seen.route, failed))
            {
                failure.marking = Marking::Erased(failed);
            }
        }
    }

    /// Newest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Failure> {
        self.0.iter().rev()
    }

    fn add(&mut self, likeness: Likeness, sighting: Sighting, run: &Run) {
        let is_same =
            |failure: &&mut Failure| failure.likeness == likeness && failure.is_also(&sighting, run);
        if let Some(failure) = self.0.iter_mut().rfind(is_same) {
            failure.sightings.push(sighting);
            // A terminal knows the working folder, which a log does not.
            if matches!(failure.marking, Marking::NotFound) {
                (failure.run, failure.marking) = (run.clone(), Marking::Due);
            }
            return;
        }
        let (sightings, run) = (vec![sighting], run.clone());
        self.0.push(Failure {
            likeness,
            sightings,
            run,
            marking: Marking::Due,
            is_over: false,
            is_cleared: false,
        });
    }
}

impl Failure {
    pub(super) fn sightings(&self) -> impl Iterator<Item = &Sighting> {
        self.sightings.iter().filter(|seen| seen.is_followed)
    }

    pub(super) fn mark(&self) -> Option<&Mark> {
        match &self.marking {
            Marking::Placed(mark) if !self.is_over => Some(mark),
            _ => None,
        }
    }

    fn renew(&mut self, index: usize, sighting: Sighting) {
        // A warning's source line comes after its message, and may have arrived only now.
        let has_new_code =
            sighting.annotation.finding.source != self.sightings[index].annotation.finding.source;
        if has_new_code && !matches!(self.marking, Marking::Erased(_)) {
            self.marking = Marking::Due;
        }
        self.sightings[index] = sighting;
    }

    /// Whether a like finding on another route is this very failure.
    fn is_also(&self, new: &Sighting, run: &Run) -> bool {
        if self.sightings.iter().any(|seen| seen.route == new.route) {
            return false;
        }
        let file = new.route.uri();
        let is_in_same_file = file.is_some()
            && self
                .sightings
                .iter()
                .any(|seen| seen.occurrence == new.occurrence && seen.route.uri() == file);
        // The disk is the judge of whether a log was written anew, since an editor may show old text.
        if is_in_same_file && matches!(new.route, Route::Document(_)) {
            return true;
        }
        let apart = run.written.duration_since(self.run.written).unwrap_or_else(|error| error.duration());
        let is_after_the_edit = matches!(self.marking, Marking::Erased(when) if run.written > when);
        !self.is_over && !is_after_the_edit && (is_in_same_file || apart < SAME_FAILURE_WITHIN)
    }
}

impl Route {
    pub(super) fn is_on_disk_at(&self, path: &PathBuf) -> bool {
        matches!(self, Self::Disk(own, _) if own == path)
    }

    pub(super) fn path(&self) -> Option<PathBuf> {
        match self {
            Self::Disk(path, _) => Some(path.clone()),
            Self::Document(uri) => from_proto::path(uri),
            Self::Stream(_) => None,
        }
    }

    pub(super) fn uri(&self) -> Option<Url> {
        match self {
            Self::Disk(path, _) => from_proto::key_of_path(path),
            Self::Document(uri) => Some(uri.clone()),
            Self::Stream(_) => None,
        }
    }
}

impl Likeness {
    fn of(finding: &Finding) -> Self {
        let source = finding.source.as_ref().map(|source| (source.path.clone(), source.line));
        Self(finding.card.as_ref().unwrap_or(&finding.message).clone(), source)
    }
}
