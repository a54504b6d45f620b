//! Decides what each file and stream shows: each problem once, and only while it stands.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Workspace;
use super::annotation::{Annotation, Echo, Location, Seen};
use super::buffer::BufferKind;
use super::dismissals::Ending;
use super::occurrence::{Occurrence, Route};
use super::snapshot::{Problem, Snapshot, View};
use crate::cards::Severity;
use crate::workspace::{Diagnostic, FileKey, State, file_name};

/// A mark links to no more of the logs that show its problem.
const MAX_LINKED_LOGS: usize = 3;
/// Of the logs that show one problem, older ones than these get no diagnostic until they are opened.
const MAX_ECHOING_LOGS: usize = 100;

/// The occurrence behind each diagnostic that has one.
struct Owners<'a>(HashMap<*const Diagnostic, &'a Occurrence>);

impl Workspace {
    pub(super) fn snapshot(&self) -> Snapshot {
        let owners = Owners::new(self.occurrences.iter());
        let mut views = self.open_views(&owners);
        let mut problems = Vec::new();
        for alike in self.standing_by_problem() {
            let problem = problem(&alike, &owners);
            self.show_in_unopened_logs(&alike, &owners, &mut views);
            show_mark(&problem, &alike, &mut views);
            if problem.annotation.state == State::Current {
                problems.push(problem);
            }
        }
        problems.sort_by_key(|problem| problem.annotation.diagnostic.severity);
        let mut streams = HashMap::new();
        for stream in self.streams.iter().filter(|stream| !stream.annotations.is_empty()) {
            let shown = owners.shown(&stream.annotations, &[Ending::Dismissed, Ending::Cleared]);
            streams.insert(stream.start.id.clone(), shown);
        }
        Snapshot {
            engine: self.config.engine.clone(),
            views,
            streams,
            problems,
            followed_logs: self.logs.len(),
            followed_streams: self.streams.len(),
            notices: self.notices.all(),
            threads: self.threads,
        }
    }

    fn open_views(&self, owners: &Owners) -> HashMap<FileKey, View> {
        let mut views = HashMap::new();
        for path in &self.large_logs {
            let found = self.logs.get(path).map_or(&[][..], |log| &log.annotations);
            let annotations = owners.shown(found, &[Ending::Dismissed]);
            views
                .insert(FileKey::Path(path.clone()), View { annotations, ..View::unopened(BufferKind::Log) });
        }
        for (file, buffer) in &self.buffers {
            let has_prose = matches!(buffer.kind, BufferKind::Python | BufferKind::Prose);
            let view = View {
                kind: buffer.kind,
                version: Some(buffer.version),
                annotations: owners.shown(&buffer.annotations, &[Ending::Dismissed]),
                text: has_prose.then(|| buffer.text.clone()),
            };
            views.insert(file.clone(), view);
        }
        views
    }

    /// The occurrences of each problem, newest first. Where some are current, the rest are left out.
    fn standing_by_problem(&self) -> Vec<Vec<&Occurrence>> {
        let consequences = self.consequences_in_other_logs();
        let is_a_cause = |occurrence: &&Occurrence| {
            let mut diagnostics = occurrence.sightings().map(|seen| &seen.annotation.diagnostic);
            diagnostics.any(|found| !consequences.contains(&(&found.place.name, &found.message)))
        };
        let mut standing: Vec<&Occurrence> =
            self.occurrences.iter().filter(|occurrence| occurrence.stands()).filter(is_a_cause).collect();
        standing.sort_by_key(|occurrence| {
            (occurrence.state() != State::Current, Reverse((occurrence.time, occurrence.id)))
        });
        let mut groups: Vec<Vec<&Occurrence>> = Vec::new();
        let mut indices = HashMap::new();
        for occurrence in standing {
            // Line numbers move between runs, so a marked line says more than the traceback's own.
            let marked_line = occurrence.marked_line();
            let frame = if marked_line.is_some() { &None } else { &occurrence.likeness.frame };
            let index =
                *indices.entry((&occurrence.likeness.trouble, marked_line, frame)).or_insert(groups.len());
            if index == groups.len() {
                groups.push(vec![occurrence]);
            } else if groups[index][0].state() == occurrence.state() {
                groups[index].push(occurrence);
            }
        }
        groups
    }

    /// One rank's log, open by itself, shows as a failure what the whole job's logs show to be a consequence.
    fn consequences_in_other_logs(&self) -> HashSet<(&String, &String)> {
        let mut consequences = HashSet::new();
        for Annotation { diagnostic, .. } in self.logs.values().flat_map(|log| &log.annotations) {
            let elsewhere = diagnostic.related.iter().filter(|related| related.name != diagnostic.place.name);
            consequences.extend(elsewhere.map(|related| (&related.name, &related.message)));
        }
        consequences
    }

    /// Only errors, since every healthy run prints a few warnings.
    fn show_in_unopened_logs(
        &self,
        alike: &[&Occurrence],
        owners: &Owners,
        views: &mut HashMap<FileKey, View>,
    ) {
        let logs = alike.iter().filter_map(|occurrence| in_log(occurrence)).take(MAX_ECHOING_LOGS);
        for (position, (Location { file, .. }, annotation)) in logs.enumerate() {
            let is_large = file.path().is_some_and(|path| self.large_logs.contains(path));
            if is_large
                || self.buffers.contains_key(&file)
                || annotation.diagnostic.severity != Severity::Error
            {
                continue;
            }
            let mut shown = owners.updated(annotation);
            if position > 0 {
                shown.echoes = Some(Echo::LaterLog);
            } else if shown.marked_line.is_some() {
                shown.echoes = Some(Echo::Mark);
            }
            views.entry(file).or_insert_with(|| View::unopened(BufferKind::Log)).annotations.push(shown);
        }
    }
}

fn problem(alike: &[&Occurrence], owners: &Owners) -> Problem {
    let latest = alike[0];
    let in_log = in_log(latest);
    Problem {
        annotation: owners.updated(in_log.as_ref().map_or(latest.latest(), |(_, annotation)| annotation)),
        time: latest.time,
        stream: latest.stream_ids().next().map(str::to_owned),
        log: in_log.map(|(location, _)| location),
        occurrences: alike.iter().map(|occurrence| occurrence.id).collect(),
    }
}

/// In the editor's text if that shows it, or else on disk.
fn in_log(occurrence: &Occurrence) -> Option<(Location, &Annotation)> {
    let in_files = occurrence.sightings().filter(|seen| seen.route.file().is_some());
    let seen = in_files.min_by_key(|seen| !matches!(seen.route, Route::Buffer(_)))?;
    Some((Location { file: seen.route.file()?, range: seen.annotation.range }, &seen.annotation))
}

fn show_mark(problem: &Problem, alike: &[&Occurrence], views: &mut HashMap<FileKey, View>) {
    let Some(Location { file, range }) = problem.annotation.marked_line.clone() else { return };
    let diagnostic = &problem.annotation.diagnostic;
    let place = match &problem.log {
        Some(log) => format!("{}:{}", file_name(&log.file.name()), log.range.start.line + 1),
        None => diagnostic.place.name.clone(),
    };
    let logs = alike.iter().filter_map(|occurrence| in_log(occurrence)).take(MAX_LINKED_LOGS);
    let mark = Annotation {
        state: problem.annotation.state.clone(),
        related: logs.map(|(location, _)| (location, "The failure in the log".to_owned())).collect(),
        seen: Some(Seen { place, time: problem.time, count: alike.len() }),
        occurrence: problem.annotation.occurrence,
        ..Annotation::on_source(diagnostic.clone(), range)
    };
    views.entry(file).or_insert_with(|| View::unopened(BufferKind::Python)).annotations.push(mark);
}

impl<'a> Owners<'a> {
    fn new(occurrences: impl Iterator<Item = &'a Occurrence>) -> Self {
        let mut owners = HashMap::new();
        for occurrence in occurrences {
            for seen in occurrence.sightings() {
                owners.insert(Arc::as_ptr(&seen.annotation.diagnostic), occurrence);
            }
        }
        Self(owners)
    }

    /// The annotations as they now stand, without those that have one of the `hidden` endings.
    fn shown(&self, annotations: &[Annotation], hidden: &[Ending]) -> Vec<Annotation> {
        let is_hidden = |annotation: &Annotation| {
            self.of(annotation)
                .and_then(|occurrence| occurrence.ending)
                .is_some_and(|ending| hidden.contains(&ending))
        };
        annotations.iter().filter(|found| !is_hidden(found)).map(|found| self.updated(found)).collect()
    }

    fn updated(&self, annotation: &Annotation) -> Annotation {
        let mut updated = annotation.clone();
        if let Some(occurrence) = self.of(annotation) {
            updated.state = occurrence.state();
            updated.marked_line = occurrence.marked_line();
            updated.occurrence = Some(occurrence.id);
        }
        updated
    }

    fn of(&self, annotation: &Annotation) -> Option<&'a Occurrence> {
        self.0.get(&Arc::as_ptr(&annotation.diagnostic)).copied()
    }
}
