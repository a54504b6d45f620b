//! Keeps a map of the folders in scope, nearest first, without wandering through a data set.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::listing::{self, Listing};
use super::pace::{Pace, Round};
use super::{Scope, Stamp};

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
const ENTRIES_PER_SECOND: u32 = 2000;

#[derive(Default)]
pub(super) struct Crawl {
    folders: BTreeMap<PathBuf, Folder>,
    queue: VecDeque<PathBuf>,
    entries: usize,
    /// Since the last call of [`Self::take_sources`].
    has_new_sources: bool,
    has_reached_a_limit: bool,
    pub(super) notice: Option<String>,
}

struct Folder {
    /// `None` if it must be listed again whatever its stamp.
    stamp: Option<Stamp>,
    pace: Pace,
    rests_until: Instant,
    listing: Listing,
}

impl Crawl {
    pub(super) fn new(scope: &Scope) -> Self {
        let mut crawl = Self { has_new_sources: true, ..Self::default() };
        scope.roots().for_each(|root| crawl.add(root));
        crawl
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
        if self.queue.is_empty() {
            let due = self
                .folders
                .iter()
                .filter(|(_, folder)| folder.pace.is_due(&round) && folder.rests_until <= start);
            self.queue.extend(due.map(|(path, _)| path.clone()));
        }
        let mut listed = Vec::new();
        while let Some(path) = self.queue.pop_front() {
            listed.extend(self.visit(&path, scope, &round).map(|logs| (path, logs)));
            if start.elapsed() > TURN {
                break;
            }
        }
        listed
    }

    /// Every Python file, if they have changed. A partial list could make an ambiguous path look certain.
    pub(super) fn take_sources(&mut self) -> Option<Vec<PathBuf>> {
        (!self.is_behind() && std::mem::take(&mut self.has_new_sources))
            .then(|| self.folders.values().flat_map(|folder| folder.listing.sources.clone()).collect())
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
        self.has_new_sources |= listing.sources != folder.listing.sources;
        listing.folders.sort();
        let (logs, children, is_cut) =
            (std::mem::take(&mut listing.logs), listing.folders.clone(), listing.is_cut);
        let before = std::mem::replace(&mut folder.listing, listing).folders;
        before
            .iter()
            .filter(|child| children.binary_search(child).is_err())
            .for_each(|gone| self.remove(gone));
        children.iter().for_each(|child| self.add(child));
        if is_cut {
            self.announce(path, &format!("only its first {allowance} entries were searched for logs"));
        }
        Some(logs)
    }

    fn add(&mut self, path: &Path) {
        if self.folders.contains_key(path) {
            return;
        }
        if self.folders.len() >= MAX_FOLDERS {
            return self.announce(path, &format!("no more than {MAX_FOLDERS} folders are searched for logs"));
        }
        let folder =
            Folder { stamp: None, pace: Pace::NOW, rests_until: Instant::now(), listing: Listing::default() };
        self.folders.insert(path.to_owned(), folder);
        self.queue.push_back(path.to_owned());
    }

    fn remove(&mut self, path: &Path) {
        let Some(Folder { listing, .. }) = self.folders.remove(path) else { return };
        self.entries -= listing.entries;
        self.has_new_sources |= !listing.sources.is_empty();
        listing.folders.iter().for_each(|child| self.remove(child));
    }

    fn announce(&mut self, path: &Path, limit: &str) {
        if !std::mem::replace(&mut self.has_reached_a_limit, true) {
            let remedy = "add data sets to the `ignore` setting, or name logs in `watch`";
            self.notice = Some(format!("{}: {limit}; {remedy}", path.display()));
        }
    }
}
