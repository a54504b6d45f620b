//! Fetches threads from a Discourse forum: all that are solved, or just those of a few failures.

mod client;
mod credentials;
mod discourse;
mod few;
mod ledger;
mod whole;

use std::fmt;
use std::time::Duration;

use anyhow::Context;
use serde::Serialize;

use self::client::{Cancelled, SHORTEST_REMOTE_DELAY};
pub(crate) use self::few::sync_few;
use self::ledger::Ledger;
pub(crate) use self::whole::sync;
use super::Address;
use super::store::{Outcome, Store};
use super::thread::{Extent, Thread};

/// Names a copy of the PyTorch forum to use in its place. It is no setting, so that no project can set it.
const MIRROR: &str = "TORCHMEDIC_MIRROR";

pub(crate) struct SyncOptions {
    pub(crate) forum: Address,
    /// `forum` serves a copy of the PyTorch forum, and its threads are stored as that forum's.
    pub(crate) is_mirror: bool,
    /// From the start of one request to the start of the next.
    pub(crate) delay: Duration,
    /// The most threads to fetch in this run.
    pub(crate) limit: Option<u64>,
}

pub(crate) enum SyncEvent<'a> {
    /// The total is unknown while titles are listed.
    Progress { stage: Stage, done: u64, total: Option<u64> },
    /// The forum's rate limit was met.
    Waiting(Duration),
    /// A sentence that the user should see, such as where the forum's terms are.
    Notice(&'a str),
}

/// In the order in which a sync goes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Cited,
    Titles,
    Solved,
}

/// Displays as a sentence for the user.
#[derive(Debug, Default, Serialize)]
pub(crate) struct SyncReport {
    /// Threads that are new to the store, with or without a body.
    pub(crate) added: u64,
    /// Threads whose posts were fetched.
    pub(crate) fetched: u64,
    pub(crate) removed: u64,
    /// Threads that could not be fetched, and that the next run tries again.
    pub(crate) failed: u64,
    /// False after a cancellation or at the limit. The next run goes on from there.
    pub(crate) finished: bool,
}

impl SyncOptions {
    /// With no limit, at a request a second.
    pub(crate) fn new(forum: Address) -> anyhow::Result<Self> {
        let mut options = SyncOptions { forum, is_mirror: false, delay: Duration::from_secs(1), limit: None };
        let mirror = std::env::var(MIRROR).unwrap_or_default();
        if options.forum == Address::pytorch() && !mirror.is_empty() {
            options.forum = mirror.parse().context(MIRROR)?;
            options.is_mirror = true;
        }
        Ok(options)
    }

    /// As fast as a forum allows, for a few threads that somebody is waiting for.
    pub(crate) fn without_delay(self) -> Self {
        SyncOptions { delay: SHORTEST_REMOTE_DELAY, ..self }
    }

    /// The forum under which the threads are stored.
    pub(crate) fn home(&self) -> Address {
        if self.is_mirror { Address::pytorch() } else { self.forum.clone() }
    }
}

impl Stage {
    /// A few words for a progress bar.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Stage::Cited => "Threads that cards cite",
            Stage::Titles => "Titles",
            Stage::Solved => "Solved threads",
        }
    }
}

impl fmt::Display for SyncReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let SyncReport { added, fetched, removed, failed, finished } = self;
        let state = if *finished { "Synced" } else { "Stopped" };
        write!(formatter, "{state}: {added} new, {fetched} fetched, {removed} removed")?;
        if *failed > 0 {
            write!(formatter, ", {failed} failed")?;
        }
        formatter.write_str(if *finished && *failed == 0 { "." } else { ". Sync again for the rest." })
    }
}

/// Stores what the forum has just given, or removes the thread if it gave none.
fn keep(
    store: &mut Store,
    home: &Address,
    number: u32,
    thread: Option<Thread>,
    report: &mut SyncReport,
) -> anyhow::Result<()> {
    store.write(|store| {
        let active = thread.as_ref().map_or(0, |thread| thread.active);
        Ledger { store, forum: home }.fetched(number, active)?;
        match thread {
            Some(thread) => {
                report.added += u64::from(store.put(home, thread, Extent::Live)? == Outcome::Added);
                report.fetched += 1;
            }
            None => report.removed += u64::from(store.remove(home, number)?),
        }
        Ok(())
    })
}

/// What was done before a cancellation counts.
fn unless_cancelled(result: anyhow::Result<()>) -> anyhow::Result<()> {
    match result {
        Err(error) if error.is::<Cancelled>() => Ok(()),
        result => result,
    }
}
