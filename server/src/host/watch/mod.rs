//! Follows logs on disk, for the server and for `scan --follow`.
//!
//! [`crawl`] finds the logs in a [`scope`], [`followed`] and [`tail`] read what is new in each, [`pace`]
//! says when to poll, and [`events`] bring a poll forward.

mod crawl;
mod events;
mod followed;
mod listing;
mod pace;
mod scope;
mod stamp;
mod tail;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use crawl::python_files;
pub(crate) use events::Waker;
pub(crate) use followed::{WatchedLog, tells_more};
pub(crate) use scope::Scope;
pub(crate) use stamp::Stamp;
pub(crate) use tail::edges;

use crate::cards::Deck;
use crawl::Crawl;
use events::Events;
use followed::{Followed, News, Turn};
use pace::{Pace, Round, TICK};

/// Old ones count too, since any may be written again.
const MAX_LOGS: usize = 10_000;
/// Between polls, however many events there are.
const SHORTEST_REST: Duration = Duration::from_millis(50);
/// After this, a poll reads only a little of each log, so that huge ones do not hold up the others.
const READING_TIME: Duration = Duration::from_millis(100);

pub(crate) struct Watcher {
    deck: Arc<Deck>,
    scope: Scope,
    /// Followed whatever their age or place.
    pinned: BTreeSet<PathBuf>,
    crawl: Crawl,
    logs: BTreeMap<PathBuf, Followed>,
    events: Events,
    update: Update,
    /// As last reported.
    behind: BTreeSet<PathBuf>,
    has_told_of_unreadable_logs: bool,
    last_poll_took: Duration,
}

/// What has changed since the last poll.
#[derive(Default)]
pub(crate) struct Update {
    /// Logs that were deleted, truncated or rewritten. What was found in them is over.
    pub(crate) ended: Vec<PathBuf>,
    /// Logs that are no longer followed.
    pub(crate) dropped: Vec<PathBuf>,
    pub(crate) read: Vec<WatchedLog>,
    /// All the logs that are still being read.
    pub(crate) behind: Option<BTreeSet<PathBuf>>,
    /// Every Python file in scope.
    pub(crate) python_files: Option<Vec<PathBuf>>,
    pub(crate) notices: Vec<String>,
}

impl Watcher {
    pub(crate) fn new(deck: Arc<Deck>) -> Self {
        Self {
            deck,
            scope: Scope::default(),
            pinned: BTreeSet::new(),
            crawl: Crawl::default(),
            logs: BTreeMap::new(),
            events: Events::new(),
            update: Update::default(),
            behind: BTreeSet::new(),
            has_told_of_unreadable_logs: false,
            last_poll_took: Duration::ZERO,
        }
    }

    pub(crate) fn waker(&self) -> Waker {
        self.events.waker()
    }

    pub(crate) fn set_scope(&mut self, scope: Scope) {
        self.crawl = Crawl::new(&scope);
        self.scope = scope;
        self.drop_unwanted();
        for followed in self.logs.values_mut() {
            followed.pace = Pace::NOW;
        }
        for file in self.scope.files.clone() {
            self.add_named(file);
        }
    }

    /// Other cards keep other lines, so every log is read again.
    pub(crate) fn set_deck(&mut self, deck: Arc<Deck>) {
        if !Arc::ptr_eq(&deck, &self.deck) {
            self.deck = deck;
            self.logs.values_mut().for_each(Followed::rewind);
        }
    }

    pub(crate) fn pin(&mut self, pinned: BTreeSet<PathBuf>) {
        let changed: Vec<PathBuf> = self.pinned.symmetric_difference(&pinned).cloned().collect();
        self.pinned = pinned;
        for path in changed {
            self.add_named(path);
        }
        self.drop_unwanted();
    }

    pub(crate) fn poll(&mut self) -> Update {
        let start = Instant::now();
        for (folder, logs) in self.crawl.advance(&self.scope) {
            self.events.subscribe(&folder);
            for log in logs {
                self.logs.entry(log).or_default();
            }
        }
        self.keep_the_newest();
        self.update.python_files = self.crawl.take_python_files();
        self.update.notices.extend(self.crawl.notice.take());
        self.read();
        self.last_poll_took = start.elapsed();
        std::mem::take(&mut self.update)
    }

    /// Returns when it is time for the next poll.
    pub(crate) fn wait(&mut self) {
        let mut patience = Duration::ZERO;
        if !self.crawl.is_behind() && self.behind.is_empty() {
            // Resting in proportion to the work keeps busy logs from taking a core from the job that writes them.
            let rest = (self.last_poll_took * 10).clamp(SHORTEST_REST, TICK);
            std::thread::sleep(rest);
            patience = TICK - rest;
        }
        for path in self.events.wait(patience) {
            match self.logs.get_mut(&path) {
                Some(followed) => followed.pace = Pace::NOW,
                None => self.crawl.hurry(path.parent().unwrap_or(&path)),
            }
        }
    }

    fn read(&mut self) {
        let round = Round::new(self.logs.values().map(|followed| &followed.pace));
        let deadline = Instant::now() + READING_TIME;
        let mut gone = Vec::new();
        let mut unreadable = None;
        let mut behind = BTreeSet::new();
        for (path, followed) in self.logs.iter_mut().filter(|(_, followed)| followed.pace.is_due(&round)) {
            let is_pinned = self.pinned.contains(path);
            let max_age = if is_pinned { Duration::MAX } else { self.scope.max_age };
            match followed.look(path, &Turn { deck: &self.deck, round: &round, max_age, deadline }) {
                Ok(News::Read(log)) => self.update.read.push(*log),
                Ok(News::Ended) => self.update.ended.push(path.clone()),
                Ok(News::TooOld) => self.update.dropped.push(path.clone()),
                Ok(News::Missing) if !is_pinned && !self.scope.files.contains(path) => {
                    gone.push(path.clone())
                }
                Ok(News::Missing | News::None) => {}
                Err(error) => {
                    tracing::warn!(?path, %error, "cannot read a log");
                    unreadable.get_or_insert((path.clone(), error));
                }
            }
            if followed.pace.is_urgent() {
                behind.insert(path.clone());
            }
        }
        for path in gone {
            self.logs.remove(&path);
        }
        if let Some((path, error)) = unreadable {
            self.tell_of_unreadable(&path, &error);
        }
        if behind != self.behind {
            self.update.behind = Some(behind.clone());
            self.behind = behind;
        }
    }

    /// A colleague's runs can be unreadable by the hundred, so only the first is named.
    fn tell_of_unreadable(&mut self, path: &Path, error: &io::Error) {
        if error.kind() != io::ErrorKind::NotFound && !self.has_told_of_unreadable_logs {
            self.has_told_of_unreadable_logs = true;
            let name = path.display();
            self.update
                .notices
                .push(format!("cannot read {name}: {error}; further such logs are passed over"));
        }
    }

    fn add_named(&mut self, path: PathBuf) {
        if let Some(folder) = path.parent() {
            self.events.subscribe(folder);
        }
        self.logs.entry(path).or_default().pace = Pace::NOW;
    }

    fn keep_the_newest(&mut self) {
        let excess = self.logs.len().saturating_sub(MAX_LOGS);
        if excess == 0 {
            return;
        }
        let mut by_age = Vec::new();
        for (path, followed) in &self.logs {
            if !self.pinned.contains(path) && !self.scope.files.contains(path) {
                let stamp = followed.stamp().or_else(|| Stamp::of_file(path));
                by_age.push((stamp.map(|stamp| stamp.modified), path.clone()));
            }
        }
        by_age.sort();
        for (_, path) in by_age.into_iter().take(excess) {
            self.drop_log(path);
        }
        self.update
            .notices
            .push(format!("more than {MAX_LOGS} logs; the oldest are followed only while open"));
    }

    fn drop_unwanted(&mut self) {
        let unwanted =
            self.logs.keys().filter(|path| !self.pinned.contains(*path) && !self.scope.reaches(path));
        for path in unwanted.cloned().collect::<Vec<_>>() {
            self.drop_log(path);
        }
    }

    fn drop_log(&mut self, path: PathBuf) {
        if self.logs.remove(&path).is_some_and(|followed| followed.has_been_read()) {
            self.update.dropped.push(path);
        }
    }
}

impl Update {
    pub(crate) fn is_empty(&self) -> bool {
        self.ended.is_empty()
            && self.dropped.is_empty()
            && self.read.is_empty()
            && self.behind.is_none()
            && self.python_files.is_none()
            && self.notices.is_empty()
    }
}
