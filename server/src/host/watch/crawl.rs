//! Keeps a map of the folders in scope, without wandering through a data set or years of old runs.
//!
//! Each folder has a distance: its parent's, plus one, plus the number of its siblings that are newer.
//! The nearest are searched first and the furthest are given up, so a new run is always near.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::listing::{self, Listing};
use super::pace::{Pace, Round};
use super::{Scope, Stamp};
use crate::host::walk;

const MAX_FOLDERS: usize = 10_000;
const MAX_ENTRIES_OF_A_FOLDER: usize = 50_000;
/// Past this many entries in all, each further folder is only sampled.
const MAX_ENTRIES: usize = 250_000;
const SAMPLED_ENTRIES: usize = 50;
/// The logs found so far are read after this long, and then the crawl goes on.
const TURN: Duration = Duration::from_millis(100);
/// File times are coarse, so a change this soon after another may leave a folder's stamp as it was.
const TIME_GRAIN: Duration = Duration::from_secs(2);
/// A folder that keeps changing is listed again no faster than this.
const ENTRIES_PER_SECOND: u32 = 30_000;

#[derive(Default)]
pub(super) struct Crawl {
    folders: BTreeMap<PathBuf, Folder>,
    /// Folders to list, with their distances, nearest first.
    queue: BinaryHeap<Reverse<(usize, PathBuf)>>,
    entries: usize,
    /// Since the last call of [`Self::take_python_files`].
    has_new_python_files: bool,
    has_reached_a_limit: bool,
    pub(super) notice: Option<String>,
}

struct Folder {
    distance: usize,
    /// `None` if it must be listed again whatever its stamp.
    stamp: Option<Stamp>,
    pace: Pace,
    rests_until: Instant,
    listing: Listing,
}

/// The Python files that a watcher of this scope would find.
pub(crate) fn python_files(scope: &Scope) -> Vec<PathBuf> {
    let mut crawl = Crawl::new(scope);
    while crawl.is_behind() {
        crawl.advance(scope);
    }
    crawl.take_python_files().unwrap_or_default()
}

impl Crawl {
    pub(super) fn new(scope: &Scope) -> Self {
        let queue = scope.roots().map(|root| Reverse((0, root.clone()))).collect();
        Self { queue, has_new_python_files: true, ..Self::default() }
    }

    pub(super) fn hurry(&mut self, folder: &Path) {
        if let Some(folder) = self.folders.get_mut(folder) {
            folder.pace = Pace::NOW;
        }
    }

    pub(super) fn is_behind(&self) -> bool {
        !self.queue.is_empty()
    }

    /// Lists the folders that have changed, for one turn. Gives each with the logs in it.
    pub(super) fn advance(&mut self, scope: &Scope) -> Vec<(PathBuf, Vec<PathBuf>)> {
        let round = Round::new(self.folders.values().map(|folder| &folder.pace));
        let start = Instant::now();
        for (path, folder) in &mut self.folders {
            if folder.pace.is_due(&round) && folder.rests_until <= start {
                folder.pace = Pace::after(&round, folder.stamp);
                self.queue.push(Reverse((folder.distance, path.clone())));
            }
        }
        let mut listed = Vec::new();
        while let Some(Reverse((distance, path))) = self.queue.pop() {
            if (self.folders.contains_key(&path) || self.admit(&path, distance))
                && let Some(logs) = self.visit(&path, scope, &round)
            {
                listed.push((path, logs));
            }
            if start.elapsed() > TURN {
                break;
            }
        }
        listed
    }

    /// Every Python file, if they have changed. A partial list could make an ambiguous path look certain.
    pub(super) fn take_python_files(&mut self) -> Option<Vec<PathBuf>> {
        if self.is_behind() || !self.has_new_python_files {
            return None;
        }
        self.has_new_python_files = false;
        Some(self.folders.values().flat_map(|folder| folder.listing.python_files.clone()).collect())
    }

    /// Whether a folder that is not yet on the map was put there.
    fn admit(&mut self, path: &Path, distance: usize) -> bool {
        let is_a_root = distance == 0;
        if !is_a_root && walk::is_foreign(path) {
            return false;
        }
        if self.folders.len() >= MAX_FOLDERS {
            self.announce(
                path,
                &format!("no more than {MAX_FOLDERS} folders are searched for logs, newest first"),
            );
            if !self.make_room(distance) {
                // The rest of the queue is further still.
                self.queue.retain(|Reverse((_, waiting))| self.folders.contains_key(waiting));
                return false;
            }
        }
        let folder = Folder {
            distance,
            stamp: None,
            pace: Pace::NOW,
            rests_until: Instant::now(),
            listing: Listing::default(),
        };
        self.folders.insert(path.to_owned(), folder);
        true
    }

    fn make_room(&mut self, distance: usize) -> bool {
        let furthest = self.folders.iter().max_by_key(|(_, folder)| folder.distance);
        match furthest {
            Some((path, folder)) if folder.distance > distance => {
                self.remove(&path.clone());
                true
            }
            _ => false,
        }
    }

    fn visit(&mut self, path: &Path, scope: &Scope, round: &Round) -> Option<Vec<PathBuf>> {
        let folder = self.folders.get_mut(path)?;
        let stamp = Stamp::of_folder(path);
        folder.pace = Pace::after(round, stamp);
        if stamp == folder.stamp && (stamp.is_some() || folder.listing.entries == 0) {
            return None;
        }
        self.entries -= folder.listing.entries;
        let allowance = if self.entries < MAX_ENTRIES { MAX_ENTRIES_OF_A_FOLDER } else { SAMPLED_ENTRIES };
        let mut listing = listing::list(path, scope, allowance);
        self.entries += listing.entries;
        folder.stamp = stamp.filter(|stamp| stamp.age() > TIME_GRAIN);
        folder.rests_until =
            Instant::now() + Duration::from_secs(listing.entries as u64) / ENTRIES_PER_SECOND;
        self.has_new_python_files |= listing.python_files != folder.listing.python_files;

        let logs = std::mem::take(&mut listing.logs);
        let is_cut = listing.is_cut;
        let before = std::mem::replace(&mut folder.listing, listing).folders;
        let now = &folder.listing.folders;
        let gone: Vec<PathBuf> = before.difference(now).map(|name| path.join(name)).collect();
        let mut new: Vec<PathBuf> = now.difference(&before).map(|name| path.join(name)).collect();
        new.sort_by_cached_key(|child| Reverse(Stamp::of_folder(child).map(|stamp| stamp.modified)));
        self.queue.extend((folder.distance + 1..).zip(new).map(Reverse));
        for child in gone {
            self.remove(&child);
        }
        if is_cut {
            self.announce(path, &format!("only its first {allowance} entries were searched for logs"));
        }
        Some(logs)
    }

    fn remove(&mut self, path: &Path) {
        let Some(Folder { listing, .. }) = self.folders.remove(path) else { return };
        self.entries -= listing.entries;
        self.has_new_python_files |= !listing.python_files.is_empty();
        for child in &listing.folders {
            self.remove(&path.join(child));
        }
    }

    fn announce(&mut self, path: &Path, limit: &str) {
        if !self.has_reached_a_limit {
            self.has_reached_a_limit = true;
            let remedy = "add data sets to the `ignore` setting, or name logs in `watch`";
            self.notice = Some(format!("{}: {limit}; {remedy}", path.display()));
        }
    }
}
