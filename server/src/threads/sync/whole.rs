//! Copies a forum's solved threads, the most useful first: those that cards cite, then every title, then
//! the bodies. Each step is committed with its place in the ledger, so any run can be resumed.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};

use super::client::Client;
use super::discourse::{Discourse, Fetched};
use super::ledger::Ledger;
use super::{Stage, SyncEvent, SyncOptions, SyncReport, keep, unless_cancelled};
use crate::base::pattern::pattern;
use crate::threads::index::{self, Lock};
use crate::threads::store::{self, Outcome, Store};
use crate::threads::thread::Extent;
use crate::threads::topic::Topic;
use crate::threads::{Address, field, html};

/// More threads than this failing in a row means that the forum is at fault, not they.
const FAILURES_IN_A_ROW: u32 = 5;
const INDEX_INTERVAL: Duration = Duration::from_secs(20);

/// Blocks until the forum is copied, which takes hours the first time, or until `cancel` is set.
/// `cited` are the threads to take before all else, the most wanted first.
/// Whatever the outcome, what was fetched is stored and searchable.
pub(crate) fn sync(
    data_folder: &Path,
    options: &SyncOptions,
    cited: &[u64],
    cancel: &AtomicBool,
    on_event: &mut dyn FnMut(SyncEvent),
) -> anyhow::Result<SyncReport> {
    // The run and its client both report.
    let on_event = RefCell::new(on_event);
    let events = |event: SyncEvent| on_event.borrow_mut()(event);
    let run = || {
        let store = Store::create(data_folder)?;
        let _only_sync = lock(data_folder)?;
        let home = options.home();
        if (Ledger { store: &store, forum: &home }).is_first_run()? {
            events(SyncEvent::Notice(&format!(
                "Posts belong to their authors and are stored for your own use. Check that the forum's terms, at \
                 {}/tos, allow this; sync can be stopped at any time.",
                options.forum
            )));
        }
        let client = Client::new(&options.forum, options.delay, cancel, &events)?;
        let mut run = Run {
            data_folder,
            cited,
            home: &home,
            store,
            discourse: Discourse::new(client, &options.forum),
            events: &events,
            allowance: options.limit.unwrap_or(u64::MAX),
            failures: 0,
            indexed: Instant::now(),
            report: SyncReport::default(),
        };
        let copied = unless_cancelled(run.copy());
        let indexed =
            Lock::wait(data_folder).and_then(|lock| index::update(data_folder, &lock, &mut |_, _| {}));
        copied.and(indexed).map(|()| run.report)
    };
    run().map_err(|error| store::explain(error, data_folder))
}

struct Run<'a> {
    data_folder: &'a Path,
    cited: &'a [u64],
    /// The forum under which the threads are stored.
    home: &'a Address,
    store: Store,
    discourse: Discourse<'a>,
    events: &'a dyn Fn(SyncEvent),
    /// How many more threads may be fetched.
    allowance: u64,
    failures: u32,
    indexed: Instant,
    report: SyncReport,
}

impl Run<'_> {
    fn copy(&mut self) -> anyhow::Result<()> {
        self.discourse.client.read_robots()?;
        let next_page = self.ledger().begin()?;
        self.ledger().doubt_older_conversions()?;
        let mut cited = Vec::new();
        for number in self.cited.iter().filter_map(|&number| u32::try_from(number).ok()) {
            if !cited.contains(&number) && !self.ledger().was_tried_lately(number)? {
                cited.push(number);
            }
        }
        let has_cited = self.fetch_all(Stage::Cited, &cited)?;
        if let Some(next_page) = next_page {
            self.walk(next_page)?;
        }
        let mut due = self.ledger().due()?;
        due.sort_by_cached_key(|due| (due.failures, due.has_body, !is_error_like(&due.title)));
        let due: Vec<u32> =
            due.iter().map(|due| due.number).filter(|number| !cited.contains(number)).collect();
        self.report.finished = self.fetch_all(Stage::Solved, &due)? && has_cited;
        if self.report.finished { self.ledger().end_run() } else { Ok(()) }
    }

    /// Every run walks the whole list, since accepting an answer does not move a topic up in any order.
    fn walk(&mut self, first_page: u32) -> anyhow::Result<()> {
        let mut seen = HashSet::new();
        let mut is_whole = false;
        for number in first_page.. {
            (self.events)(SyncEvent::Progress { stage: Stage::Titles, done: seen.len() as u64, total: None });
            let page = self.discourse.page(number)?;
            // A server that ignores the page number would be walked for ever.
            let is_new = |topic: &Topic| topic.number().is_some_and(|number| !seen.contains(&number));
            let Some(page) = page.filter(|page| page.is_last || page.topics.iter().any(is_new)) else {
                (self.events)(SyncEvent::Notice(&format!(
                    "The forum lists no more than {number} pages of topics."
                )));
                break;
            };
            if number == 0
                && page.topics.iter().all(|topic| topic.listed_as_solved().is_none())
                && !page.topics.is_empty()
            {
                (self.events)(SyncEvent::Notice(
                    "This forum does not mark solved topics, so all of them are copied.",
                ));
            }
            seen.extend(page.topics.iter().filter_map(Topic::number));
            self.store_titles(&page.topics, number + 1)?;
            if page.is_last {
                is_whole = true;
                break;
            }
        }
        self.store.write(|store| {
            let ledger = Ledger { store, forum: self.home };
            if is_whole {
                ledger.doubt_unlisted()?;
            }
            ledger.end_walk()
        })?;
        self.index()
    }

    fn store_titles(&mut self, topics: &[Topic], next_page: u32) -> anyhow::Result<()> {
        self.store.write(|store| {
            let ledger = Ledger { store, forum: self.home };
            for topic in
                topics.iter().filter(|topic| topic.is_public() && topic.listed_as_solved() != Some(false))
            {
                let Ok(thread) = topic.thread(self.home) else { continue };
                ledger.listed(
                    thread.number,
                    field::seconds(&topic.bumped_at).unwrap_or(thread.active),
                    thread.solved,
                )?;
                self.report.added += u64::from(store.put(self.home, thread, Extent::Part)? == Outcome::Added);
            }
            ledger.turn_page(next_page)
        })
    }

    /// Returns whether the limit left room for all of them.
    fn fetch_all(&mut self, stage: Stage, numbers: &[u32]) -> anyhow::Result<bool> {
        let total = self.allowance.min(numbers.len() as u64);
        self.allowance -= total;
        if let Some(time) = rough_time(self.discourse.client.delay().mul_f64(total as f64)) {
            (self.events)(SyncEvent::Notice(&format!(
                "{}: {total} to fetch, in about {time}.",
                stage.label()
            )));
        }
        for (done, &number) in (0..total).zip(numbers) {
            (self.events)(SyncEvent::Progress { stage, done, total: Some(total) });
            self.fetch(number)?;
            if self.indexed.elapsed() > INDEX_INTERVAL {
                self.index()?;
            }
        }
        Ok(total == numbers.len() as u64)
    }

    fn fetch(&mut self, number: u32) -> anyhow::Result<()> {
        let thread = match self.discourse.thread(number)? {
            Fetched::Thread { thread, has_overlong_post } => {
                if has_overlong_post {
                    (self.events)(SyncEvent::Notice(&format!("Thread {number}: {}.", html::OVERLONG_NOTICE)));
                }
                Some(thread)
            }
            Fetched::Gone => None,
            Fetched::Refused => {
                // If the list is refused as well, this stops the run.
                self.discourse.page(0)?;
                None
            }
            Fetched::Failed(reason) => {
                self.report.failed += 1;
                // Threads that failed before go last, so that a few broken ones cannot block every run.
                self.ledger().failed(number)?;
                self.failures += 1;
                ensure!(
                    self.failures < FAILURES_IN_A_ROW,
                    "thread after thread fails ({reason}); sync again later"
                );
                (self.events)(SyncEvent::Notice(&format!(
                    "Thread {number} is left for next time: {reason}."
                )));
                return Ok(());
            }
        };
        self.failures = 0;
        keep(&mut self.store, self.home, number, thread, &mut self.report)
    }

    fn index(&mut self) -> anyhow::Result<()> {
        self.indexed = Instant::now();
        index::update_if_free(self.data_folder)
    }

    fn ledger(&self) -> Ledger<'_> {
        Ledger { store: &self.store, forum: self.home }
    }
}

/// Two runs at once would double the rate of requests.
fn lock(data_folder: &Path) -> anyhow::Result<File> {
    let file = File::options().create(true).append(true).read(true).open(data_folder.join("sync.lock"));
    let file = file.with_context(|| format!("cannot write in {}", data_folder.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("another sync is running"),
        Err(TryLockError::Error(error)) => Err(error).context("cannot lock the data folder"),
    }
}

/// `None` for a time too short to mention.
fn rough_time(time: Duration) -> Option<String> {
    match time.as_secs() / 60 {
        0..2 => None,
        minutes @ 2..90 => Some(format!("{minutes} minutes")),
        minutes => Some(format!("{:.1} hours", minutes as f64 / 60.0)),
    }
}

fn is_error_like(title: &str) -> bool {
    pattern!(concat!(
        "error|exception|warning|fail|assert|crash|cannot|can.t|unable|invalid|expected|mismatch|must |killed|",
        "out of (memory|range|bounds)|segfault|segmentation fault|not (found|supported|implemented)",
    ))
    .is_match(&title.to_lowercase())
}
