//! One failure of one run, however many routes it arrived by, and whether it still stands.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::annotation::{Annotation, Location};
use super::dismissals::{Digest, Dismissals, Ending, LoggedFailure};
use super::mark::Mark;
use crate::base::text::Text;
use crate::cards::Severity;
use crate::host::watch::Stamp;
use crate::triage::Rerun;
use crate::workspace::diagnostic::Likeness;
use crate::workspace::engine::was_saved_well_after;
use crate::workspace::{FileKey, Sources, State};

/// The same error in a terminal and elsewhere within this time is one failure.
const SAME_FAILURE_WITHIN: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Route {
    /// With the stamp that tells this log from a later one of the same name.
    Disk(PathBuf, Stamp),
    Buffer(FileKey),
    Stream(String),
}

pub(super) struct Occurrence {
    pub(super) id: u64,
    pub(super) likeness: Likeness,
    /// Never empty.
    pub(super) all_sightings: Vec<Sighting>,
    pub(super) time: SystemTime,
    pub(super) mark: Option<Mark>,
    files: Vec<UserFile>,
    /// What the user's files held, as an earlier server saw them.
    recalled_digests: Vec<Digest>,
    pub(super) ending: Option<Ending>,
    /// Whether a later log is a rerun.
    pub(super) later_log: Rerun,
    /// The dismissals do not have all of this yet.
    pub(super) is_unsaved: bool,
}

pub(super) struct Sighting {
    pub(super) route: Route,
    pub(super) annotation: Annotation,
    /// How many like it come before it on its route. Unlike a line number, this survives edits.
    pub(super) ordinal: usize,
    /// Of the log on disk.
    pub(super) length: u64,
    pub(super) is_followed: bool,
}

/// A file of the user's in the traceback.
struct UserFile {
    file: FileKey,
    /// What it held at the failure, on disk and in the editor; empty if it had changed before it was seen.
    originals: Vec<Digest>,
    last_seen: Option<Arc<Text>>,
    has_changed: bool,
}

impl Occurrence {
    pub(super) fn new(id: u64, likeness: Likeness, sighting: Sighting) -> Self {
        Self {
            id,
            likeness,
            time: sighting.annotation.diagnostic.place.written,
            all_sightings: vec![sighting],
            mark: None,
            files: Vec::new(),
            recalled_digests: Vec::new(),
            ending: None,
            later_log: Rerun::No,
            is_unsaved: true,
        }
    }

    /// On the routes that are still followed.
    pub(super) fn sightings(&self) -> impl Iterator<Item = &Sighting> {
        self.all_sightings.iter().filter(|seen| seen.is_followed)
    }

    pub(super) fn latest(&self) -> &Annotation {
        &self.sightings().next().unwrap_or(&self.all_sightings[0]).annotation
    }

    pub(super) fn stream_ids(&self) -> impl Iterator<Item = &str> {
        self.sightings().filter_map(|seen| match &seen.route {
            Route::Stream(id) => Some(id.as_str()),
            _ => None,
        })
    }

    pub(super) fn state(&self) -> State {
        let changed = self.files.iter().find(|file| file.has_changed);
        match (self.ending, self.later_log, changed) {
            (Some(Ending::Rerun), ..) | (_, Rerun::Yes, _) | (_, Rerun::IfMended, Some(_)) => State::Earlier,
            (.., Some(changed)) => State::Changed(changed.file.clone()),
            _ => State::Current,
        }
    }

    /// Neither dismissed nor followed by a rerun.
    pub(super) fn stands(&self) -> bool {
        self.ending.is_none() && self.state() != State::Earlier
    }

    pub(super) fn marked_line(&self) -> Option<Location> {
        if self.stands() { self.mark.as_ref()?.location() } else { None }
    }

    /// Whether a like failure on another route is this very one.
    pub(super) fn is_also(&self, new: &Sighting) -> bool {
        if self.all_sightings.iter().any(|seen| seen.route == new.route) {
            return false;
        }
        let file = new.route.file();
        let mut known_files =
            self.all_sightings.iter().filter_map(|seen| Some((seen.route.file()?, seen.ordinal)));
        if let Some(file) = file
            && let Some(known) = known_files.next()
        {
            let is_same_place = known == (file, new.ordinal);
            // The disk is the judge of whether a log was written anew, since an editor may show old text.
            let was_on_disk = self.all_sightings.iter().any(|seen| matches!(seen.route, Route::Disk(..)));
            let was_taken_back = self.ending == Some(Ending::Rerun);
            return is_same_place
                && (matches!(new.route, Route::Buffer(_)) || !(was_on_disk || was_taken_back));
        }
        let written = new.annotation.diagnostic.place.written;
        let apart = written.duration_since(self.time).unwrap_or_else(|error| error.duration());
        self.ending.is_none() && self.state() == State::Current && apart < SAME_FAILURE_WITHIN
    }

    /// Takes a new diagnosis of the sighting at `index`.
    pub(super) fn renew(&mut self, index: usize, sighting: Sighting) {
        let has_recurred = sighting.last_line() > self.all_sightings[index].last_line()
            && !matches!(sighting.route, Route::Buffer(_));
        let is_an_error = sighting.annotation.diagnostic.severity == Severity::Error;
        if has_recurred && (is_an_error || self.ending.is_none_or(|ending| ending == Ending::Rerun)) {
            self.time = sighting.annotation.diagnostic.place.written;
            self.mark = None;
            self.files.clear();
            self.recalled_digests.clear();
            self.ending = None;
        }
        self.is_unsaved |= has_recurred;
        self.all_sightings[index] = sighting;
    }

    /// Takes what an earlier server knew of it.
    pub(super) fn recall(&mut self, dismissals: &Dismissals) {
        let Some(record) = self.logged().and_then(|logged| dismissals.recall(&logged)) else { return };
        self.ending = self.ending.or(record.ending);
        self.recalled_digests = record.sources.clone();
        self.files.clear();
        self.is_unsaved = false;
    }

    /// Marks the line and notes the user's files, as far as they have been found by now.
    pub(super) fn settle_in(&mut self, sources: &Sources) {
        for seen in &self.all_sightings {
            let diagnostic = &seen.annotation.diagnostic;
            if self.mark.is_none() {
                self.mark = diagnostic.site.clone().map(Mark::new);
            }
            for file in &diagnostic.user_files {
                if self.files.iter().all(|known| known.file != *file) {
                    let originals = originals(file, self.time, &self.recalled_digests, sources);
                    self.is_unsaved |= originals.iter().any(|digest| !self.recalled_digests.contains(digest));
                    self.files.push(UserFile {
                        file: file.clone(),
                        originals,
                        last_seen: None,
                        has_changed: false,
                    });
                }
            }
        }
        self.follow(&mut |file| sources.text(file));
    }

    /// Compares the user's files with what they held at the failure. True if any differs from the last look.
    pub(super) fn follow(&mut self, text_of: &mut dyn FnMut(&FileKey) -> Option<Arc<Text>>) -> bool {
        let mut is_news = false;
        for known in &mut self.files {
            let text = text_of(&known.file);
            if text.as_ref().map(Arc::as_ptr) != known.last_seen.as_ref().map(Arc::as_ptr) {
                let digest = text.as_deref().map(Digest::of_source);
                known.has_changed = digest.is_none_or(|digest| !known.originals.contains(&digest));
                known.last_seen = text;
                is_news = true;
            }
        }
        if let Some(mark) = &mut self.mark {
            let text = text_of(mark.file());
            mark.follow(text.as_ref());
        }
        is_news
    }

    pub(super) fn remember(&mut self, dismissals: &mut Dismissals) {
        let Some(logged) = self.logged() else { return };
        let digests = self.files.iter().flat_map(|file| &file.originals).chain(&self.recalled_digests);
        dismissals.record(&logged, self.ending, digests.copied().collect());
        self.is_unsaved = false;
    }

    /// Only a failure in a log on disk outlives the server.
    fn logged(&self) -> Option<LoggedFailure<'_>> {
        self.sightings().find_map(|seen| {
            let Route::Disk(path, _) = &seen.route else { return None };
            let place = &seen.annotation.diagnostic.place;
            let lines = [place.span.start.line.0, seen.last_line()];
            Some(LoggedFailure { path, lines, length: seen.length, written: place.written })
        })
    }
}

fn originals(file: &FileKey, failure: SystemTime, recalled: &[Digest], sources: &Sources) -> Vec<Digest> {
    let is_saved_since = file.path().and_then(Stamp::of_file).is_some_and(|stamp| stamp.modified > failure);
    if is_saved_since && !recalled.is_empty() {
        return recalled.to_vec();
    }
    if was_saved_well_after(file, failure) {
        return Vec::new();
    }
    let on_disk = file.path().and_then(|path| sources.text_on_disk(path));
    on_disk.iter().chain(sources.buffers.get(file)).map(|text| Digest::of_source(text)).collect()
}

impl Sighting {
    /// Where its last repeat or consequence starts.
    fn last_line(&self) -> u64 {
        let extents = &self.annotation.diagnostic.place.extents;
        extents.iter().map(|extent| extent.start.line.0).max().unwrap_or_default()
    }
}

impl Route {
    pub(super) fn is_on_disk_at(&self, path: &Path) -> bool {
        matches!(self, Self::Disk(own, _) if own == path)
    }

    pub(super) fn is_buffer(&self, file: &FileKey) -> bool {
        matches!(self, Self::Buffer(own) if own == file)
    }

    pub(super) fn is_stream(&self, id: &str) -> bool {
        matches!(self, Self::Stream(own) if own == id)
    }

    pub(super) fn file(&self) -> Option<FileKey> {
        match self {
            Self::Disk(path, _) => Some(FileKey::Path(path.clone())),
            Self::Buffer(file) => Some(file.clone()),
            Self::Stream(_) => None,
        }
    }
}
