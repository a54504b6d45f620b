//! Fetches just the threads of some failures, for somebody who is waiting to read them.
//!
//! It takes no lock, so it works during a whole sync. It never reads the list of topics, so it cannot be sure
//! that a thread is gone, and removes none. The index catches up at the next lookup.

use std::cell::RefCell;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use super::client::{Client, OutOfRequests};
use super::discourse::{Discourse, Fetched};
use super::{SyncEvent, SyncOptions, SyncReport, keep, unless_cancelled};
use crate::threads::store::{self, Store};
use crate::threads::{Address, ThreadId};

/// Enough for robots.txt, three threads, and one answer beyond its thread's first page.
const REQUESTS_PER_FAILURE: u64 = 5;

/// `failures` holds each failure's threads, best first. Those whose answer is stored cost no request.
pub(crate) fn sync_few(
    data_folder: &Path,
    options: &SyncOptions,
    failures: &[Vec<ThreadId>],
    cancel: &AtomicBool,
    on_event: &mut dyn FnMut(SyncEvent),
) -> anyhow::Result<SyncReport> {
    let on_event = RefCell::new(on_event);
    let events = |event: SyncEvent| on_event.borrow_mut()(event);
    let run = || {
        let store = Store::create(data_folder)?;
        let home = options.home();
        let wanted = still_wanted(&store, &home, failures, options.limit)?;
        if wanted.is_empty() {
            return Ok(SyncReport { finished: true, ..SyncReport::default() });
        }
        events(SyncEvent::Notice(&format!(
            "Asking {0} for threads by their numbers; no text of a log is sent. Its terms are at {0}/tos.",
            options.forum
        )));
        let client = Client::new(&options.forum, options.delay, cancel, &events)?;
        let discourse = Discourse::new(client, &options.forum);
        let mut run = Run { store, home, discourse, events: &events, report: SyncReport::default() };
        unless_cancelled(run.fetch_all(&wanted))?;
        Ok(run.report)
    };
    run().map_err(|error| store::explain(error, data_folder))
}

/// For each failure that lacks some threads, their numbers. None comes twice.
fn still_wanted(
    store: &Store,
    home: &Address,
    failures: &[Vec<ThreadId>],
    limit: Option<u64>,
) -> anyhow::Result<Vec<Vec<u32>>> {
    let mut wanted = Vec::new();
    let mut taken = Vec::new();
    for threads in failures {
        let first = taken.len();
        for id in threads.iter().filter(|id| id.forum == *home) {
            let is_stored = store.numbered(home, id.number)?.is_some_and(|thread| thread.has_final_answer());
            let has_room = limit.is_none_or(|limit| (taken.len() as u64) < limit);
            if has_room && !is_stored && !taken.contains(&id.number) {
                taken.push(id.number);
            }
        }
        if taken.len() > first {
            wanted.push(taken[first..].to_vec());
        }
    }
    Ok(wanted)
}

struct Run<'a> {
    store: Store,
    home: Address,
    discourse: Discourse<'a>,
    events: &'a dyn Fn(SyncEvent),
    report: SyncReport,
}

impl Run<'_> {
    fn fetch_all(&mut self, wanted: &[Vec<u32>]) -> anyhow::Result<()> {
        self.discourse.client.requests_left = REQUESTS_PER_FAILURE;
        self.discourse.client.read_robots()?;
        for numbers in wanted {
            for &number in numbers {
                self.fetch(number)?;
            }
            self.discourse.client.requests_left = REQUESTS_PER_FAILURE;
        }
        self.report.finished = true;
        Ok(())
    }

    fn fetch(&mut self, number: u32) -> anyhow::Result<()> {
        let fetched = match self.discourse.thread(number) {
            Err(error) if error.is::<OutOfRequests>() => Fetched::Failed(error.to_string()),
            result => result?,
        };
        match fetched {
            Fetched::Thread { thread, .. } => {
                keep(&mut self.store, &self.home, number, Some(thread), &mut self.report)?;
            }
            Fetched::Gone | Fetched::Refused => {
                (self.events)(SyncEvent::Notice(&format!("The forum does not show thread {number}.")));
            }
            Fetched::Failed(reason) => {
                self.report.failed += 1;
                (self.events)(SyncEvent::Notice(&format!("Thread {number} was not fetched: {reason}.")));
            }
        }
        Ok(())
    }
}
