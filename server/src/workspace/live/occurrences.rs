//! The failures of all runs.
//!
//! A failure is over as soon as any route takes it back: by a rerun, a truncation or an edit of the log. It is
//! remembered while another route still holds it, so that this route cannot bring its mark back.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::annotation::Annotation;
use super::dismissals::{Dismissals, Ending};
use super::occurrence::{Occurrence, Route, Sighting};
use crate::base::text::Text;
use crate::cards::Severity;
use crate::workspace::diagnostic::Likeness;
use crate::workspace::{FileKey, Sources, State};

/// Failures that are over, in logs that are no longer followed.
const MAX_REMEMBERED: usize = 1000;

#[derive(Default)]
pub(super) struct Occurrences {
    /// In the order in which they were found.
    all: Vec<Occurrence>,
    last_id: u64,
}

/// All that is now found on one route.
pub(super) struct Report<'a> {
    pub(super) route: Route,
    pub(super) annotations: &'a [Annotation],
    /// Of a log on disk.
    pub(super) length: u64,
}

impl Occurrences {
    pub(super) fn report(&mut self, report: &Report, sources: &Sources, dismissals: &Dismissals) {
        let (mut standing, earlier) = sightings(report);
        for occurrence in &mut self.all {
            let Some(index) = occurrence.all_sightings.iter().position(|seen| seen.route == report.route)
            else {
                continue;
            };
            let identity = (occurrence.likeness.clone(), occurrence.all_sightings[index].ordinal);
            if let Some(still) = standing
                .iter()
                .position(|(likeness, seen)| *likeness == identity.0 && seen.ordinal == identity.1)
            {
                occurrence.renew(index, standing.remove(still).1);
                occurrence.settle_in(sources);
                continue;
            }
            let gone = occurrence.all_sightings.remove(index);
            // A failure that is muted, or has turned out to be a consequence, is not thereby mended.
            let is_edited_away = matches!(gone.route, Route::Buffer(_)) && report.annotations.is_empty();
            if gone.is_followed && (earlier.contains(&identity) || is_edited_away) {
                end(occurrence, Ending::Rerun);
            }
        }
        self.all.retain(|occurrence| !occurrence.all_sightings.is_empty());
        for (likeness, sighting) in standing {
            let is_on_disk = matches!(sighting.route, Route::Disk(..));
            let occurrence = self.add(likeness, sighting);
            if is_on_disk {
                occurrence.recall(dismissals);
            }
            occurrence.settle_in(sources);
        }
    }

    /// What these routes showed is over.
    pub(super) fn take_back(&mut self, is_ended: impl Fn(&Route) -> bool) {
        for occurrence in &mut self.all {
            if occurrence.all_sightings.extract_if(.., |seen| is_ended(&seen.route)).count() > 0 {
                end(occurrence, Ending::Rerun);
            }
        }
        self.all.retain(|occurrence| !occurrence.all_sightings.is_empty());
    }

    /// These routes are no longer followed, which says nothing about their failures.
    pub(super) fn unfollow(&mut self, is_gone: impl Fn(&Route) -> bool) {
        for occurrence in &mut self.all {
            for seen in &mut occurrence.all_sightings {
                seen.is_followed &= !is_gone(&seen.route);
            }
        }
        let is_a_memory = |occurrence: &Occurrence| occurrence.sightings().next().is_none();
        let can_return =
            |occurrence: &Occurrence| occurrence.all_sightings.iter().any(|seen| seen.route.file().is_some());
        self.all.retain(|occurrence| {
            !is_a_memory(occurrence) || (occurrence.ending.is_some() && can_return(occurrence))
        });
        let memories = self.all.iter().filter(|occurrence| is_a_memory(occurrence)).count();
        let oldest = self.all.extract_if(.., |occurrence| is_a_memory(occurrence));
        oldest.take(memories.saturating_sub(MAX_REMEMBERED)).for_each(drop);
    }

    pub(super) fn end_where(&mut self, ending: Ending, is_ended: impl Fn(&Occurrence) -> bool) {
        for occurrence in &mut self.all {
            let is_undecided = occurrence.ending.is_none() || ending != Ending::Rerun;
            if is_undecided && is_ended(occurrence) {
                occurrence.ending = Some(ending);
                occurrence.is_unsaved = true;
            }
        }
    }

    pub(super) fn dismiss_problem_of(&mut self, id: u64) {
        let Some(chosen) = self.get(id) else { return };
        let (likeness, marked_line) = (chosen.likeness.clone(), chosen.marked_line());
        self.end_where(Ending::Dismissed, |other| {
            let is_same_place = match (&marked_line, other.marked_line()) {
                (Some(line), Some(other_line)) => *line == other_line,
                _ => other.likeness.frame == likeness.frame,
            };
            other.likeness.trouble == likeness.trouble && is_same_place
        });
    }

    pub(super) fn restore(&mut self) {
        for occurrence in &mut self.all {
            if matches!(occurrence.ending, Some(Ending::Cleared | Ending::Dismissed)) {
                occurrence.ending = None;
                occurrence.is_unsaved = true;
            }
        }
    }

    /// Looks at the user's files again. True if any has changed.
    pub(super) fn follow(&mut self, sources: &Sources) -> bool {
        // Many failures share few files, and each look is a request to what may be a file server.
        let mut texts: HashMap<FileKey, Option<Arc<Text>>> = HashMap::new();
        let mut text_of =
            |file: &FileKey| texts.entry(file.clone()).or_insert_with(|| sources.text(file)).clone();
        let mut is_news = false;
        for occurrence in self.all.iter_mut().filter(|occurrence| occurrence.ending.is_none()) {
            is_news |= occurrence.follow(&mut text_of);
        }
        is_news
    }

    /// Marks move with each edit, since two edits far apart would look like one large one.
    pub(super) fn follow_edit(&mut self, file: &FileKey, text: &Arc<Text>) {
        let standing = self.all.iter_mut().filter(|occurrence| occurrence.ending.is_none());
        for mark in standing.filter_map(|occurrence| occurrence.mark.as_mut()) {
            if mark.file() == file {
                mark.follow(Some(text));
            }
        }
    }

    pub(super) fn remember(&mut self, dismissals: &mut Dismissals) {
        for occurrence in self.all.iter_mut().filter(|occurrence| occurrence.is_unsaved) {
            occurrence.remember(dismissals);
        }
    }

    pub(super) fn streams_with_standing_failures(&self) -> HashSet<&str> {
        self.iter().filter(|occurrence| occurrence.stands()).flat_map(Occurrence::stream_ids).collect()
    }

    pub(super) fn get(&self, id: u64) -> Option<&Occurrence> {
        let index = self.all.binary_search_by_key(&id, |occurrence| occurrence.id).ok()?;
        Some(&self.all[index])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Occurrence> {
        self.all.iter()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Occurrence> {
        self.all.iter_mut()
    }

    fn add(&mut self, likeness: Likeness, sighting: Sighting) -> &mut Occurrence {
        let is_same = |known: &Occurrence| known.likeness == likeness && known.is_also(&sighting);
        if let Some(index) = self.all.iter().rposition(is_same) {
            self.all[index].all_sightings.push(sighting);
            return &mut self.all[index];
        }
        self.last_id += 1;
        self.all.push(Occurrence::new(self.last_id, likeness, sighting));
        self.all.last_mut().expect("one was just added")
    }
}

fn end(occurrence: &mut Occurrence, ending: Ending) {
    occurrence.ending.get_or_insert(ending);
    occurrence.is_unsaved = true;
}

type Identity = (Likeness, usize);

/// The errors and warnings of the route's last run, and the identities of those of its earlier runs.
fn sightings(report: &Report) -> (Vec<(Likeness, Sighting)>, HashSet<Identity>) {
    let mut counts: HashMap<Likeness, usize> = HashMap::new();
    let mut standing = Vec::new();
    let mut earlier = HashSet::new();
    for annotation in report.annotations {
        let diagnostic = &annotation.diagnostic;
        let likeness = diagnostic.likeness();
        let count = counts.entry(likeness.clone()).or_default();
        let ordinal = *count;
        *count += 1;
        if diagnostic.state == State::Earlier {
            earlier.insert((likeness, ordinal));
        } else if diagnostic.severity <= Severity::Warning && diagnostic.state != State::Replayed {
            let route = report.route.clone();
            let annotation = annotation.clone();
            standing.push((
                likeness,
                Sighting { route, annotation, ordinal, length: report.length, is_followed: true },
            ));
        }
    }
    (standing, earlier)
}
