//! The one thread that owns the workspace. Changes that queue up while it works share one refresh.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use tokio::sync::{oneshot, watch};
use tower_lsp::jsonrpc::{Error, Result};

use super::publisher::Publisher;
use crate::workspace::{Change, Setup, Snapshot, Workspace};

const TICK: Duration = Duration::from_secs(1);
/// Under a flood of changes, results still go out this often.
const LONGEST_BATCH: Duration = Duration::from_millis(100);
const FAULT: &str = "an internal error cost one update; the server's standard error has the details";

#[derive(Clone)]
pub(super) struct Worker {
    jobs: Sender<Job>,
    changes_sent: Arc<AtomicU64>,
    latest: watch::Receiver<Option<Latest>>,
}

#[derive(Clone)]
pub(super) struct Latest {
    pub(super) snapshot: Arc<Snapshot>,
    /// The number of the last of the client's changes that it shows.
    pub(super) change: u64,
}

enum Job {
    Start,
    /// With its number if it is the client's, and else 0.
    Apply(Change, u64),
    SetSyncing(bool),
    Answer(oneshot::Sender<Arc<Snapshot>>),
}

struct Running {
    workspace: Workspace,
    publisher: Publisher,
    last_change: u64,
    latest: watch::Sender<Option<Latest>>,
}

impl Worker {
    pub(super) fn new(setup: Setup, publisher: Publisher) -> Self {
        let (sender, jobs) = mpsc::channel();
        let (latest, watched) = watch::channel(None);
        let own_sender = sender.clone();
        std::thread::spawn(move || {
            let workspace = Workspace::new(setup, move |change| drop(own_sender.send(Job::Apply(change, 0))));
            Running { workspace, publisher, last_change: 0, latest }.work(&jobs);
        });
        Self { jobs: sender, changes_sent: Arc::default(), latest: watched }
    }

    /// From now on the client may be sent messages.
    pub(super) fn start(&self) {
        self.send(Job::Start);
    }

    /// Gives the change's number.
    pub(super) fn apply(&self, change: Change) -> u64 {
        let number = self.changes_sent.fetch_add(1, Ordering::Relaxed) + 1;
        self.send(Job::Apply(change, number));
        number
    }

    pub(super) fn set_syncing(&self, is_syncing: bool) {
        self.send(Job::SetSyncing(is_syncing));
    }

    /// Answers once every earlier change has been worked through and published.
    pub(super) async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let (sender, answer) = oneshot::channel();
        self.send(Job::Answer(sender));
        answer.await.map_err(|_| Error::internal_error())
    }

    /// Answers at once, and may be behind.
    pub(super) fn latest(&self) -> Option<Latest> {
        self.latest.borrow().clone()
    }

    fn send(&self, job: Job) {
        if self.jobs.send(job).is_err() {
            tracing::error!("the worker has died");
        }
    }
}

impl Running {
    fn work(mut self, jobs: &Receiver<Job>) {
        // What the workspace's own threads find must wait for the end of the handshake.
        for job in jobs {
            let is_the_clients = !matches!(job, Job::Apply(_, 0));
            self.guarded(|running| running.take(job));
            if is_the_clients {
                break;
            }
        }
        let mut last_tick = Instant::now();
        loop {
            let start = Instant::now();
            while start.elapsed() < LONGEST_BATCH
                && let Ok(job) = jobs.try_recv()
            {
                self.guarded(|running| running.take(job));
            }
            if last_tick.elapsed() >= TICK {
                self.guarded(|running| running.workspace.tick());
                last_tick = Instant::now();
            }
            self.guarded(Self::refresh);
            let rest = if self.workspace.has_work() {
                Duration::ZERO
            } else {
                TICK.saturating_sub(last_tick.elapsed())
            };
            if let Ok(job) = jobs.recv_timeout(rest) {
                self.guarded(|running| running.take(job));
            }
        }
    }

    fn take(&mut self, job: Job) {
        match job {
            Job::Start => {}
            Job::Apply(change, number) => {
                self.last_change = self.last_change.max(number);
                self.workspace.apply(change);
            }
            Job::SetSyncing(is_syncing) => {
                self.publisher.is_syncing = is_syncing;
                if let Some(snapshot) = self.snapshot() {
                    self.publisher.publish(snapshot);
                }
            }
            Job::Answer(sender) => {
                self.refresh();
                while self.workspace.has_work() {
                    self.refresh();
                }
                if let Some(snapshot) = self.snapshot() {
                    // The request may have been cancelled.
                    drop(sender.send(snapshot));
                }
            }
        }
    }

    fn refresh(&mut self) {
        let start = Instant::now();
        let refreshed = self.workspace.refresh();
        self.publisher.tell(&self.workspace.take_notices());
        let Some(snapshot) = refreshed else { return };
        tracing::debug!(took = ?start.elapsed(), problems = snapshot.problems.len(), "refreshed");
        self.latest.send_replace(Some(Latest { snapshot: snapshot.clone(), change: self.last_change }));
        self.publisher.publish(snapshot.clone());
        self.publisher.alert(self.workspace.take_alerts(&snapshot));
    }

    fn snapshot(&self) -> Option<Arc<Snapshot>> {
        self.latest.borrow().as_ref().map(|latest| latest.snapshot.clone())
    }

    /// A panic costs only this piece of work, and the user hears of it.
    fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        if panic::catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            // Without the wait, a fault in every refresh would have the worker spin.
            std::thread::sleep(LONGEST_BATCH);
            self.workspace.apply(Change::Notice(FAULT.to_owned()));
            self.publisher.tell(&self.workspace.take_notices());
        }
    }
}
