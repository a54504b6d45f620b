//! File system events. They only bring a poll forward, so nothing is lost where there are none.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

/// A user's inotify watches are few, and shared with the editor. Other folders are only polled.
const MAX_SUBSCRIPTIONS: usize = 1000;

pub(super) struct Events {
    source: Option<RecommendedWatcher>,
    subscribed: HashSet<PathBuf>,
    sender: Sender<Vec<PathBuf>>,
    changes: Receiver<Vec<PathBuf>>,
}

/// Ends the watcher's wait, from another thread.
pub(crate) struct Waker(Sender<Vec<PathBuf>>);

impl Events {
    pub(super) fn new() -> Self {
        let (sender, changes) = mpsc::channel();
        let to_watcher = sender.clone();
        let source = notify::recommended_watcher(move |event: notify::Result<Event>| {
            // Our own reading must not wake us.
            match event {
                Ok(event) if event.kind.is_access() => {}
                Ok(event) => drop(to_watcher.send(event.paths)),
                Err(error) => tracing::warn!(%error, "a file event was lost"),
            }
        });
        let source = source.inspect_err(|error| tracing::warn!(%error, "no file events; polling only"));
        Self { source: source.ok(), subscribed: HashSet::new(), sender, changes }
    }

    pub(super) fn waker(&self) -> Waker {
        Waker(self.sender.clone())
    }

    pub(super) fn subscribe(&mut self, folder: &Path) {
        let Some(source) = &mut self.source else { return };
        let is_wanted = self.subscribed.len() < MAX_SUBSCRIPTIONS && !self.subscribed.contains(folder);
        if is_wanted && source.watch(folder, RecursiveMode::NonRecursive).is_ok() {
            self.subscribed.insert(folder.to_owned());
        }
    }

    /// The paths that have changed. Waits for the first, but no longer than `timeout`.
    pub(super) fn wait(&mut self, timeout: Duration) -> HashSet<PathBuf> {
        let first = self.changes.recv_timeout(timeout);
        let changed: HashSet<PathBuf> = first.into_iter().chain(self.changes.try_iter()).flatten().collect();
        // A subscription ends with its folder, and one made under the same name needs a new one.
        for path in &changed {
            self.subscribed.remove(path);
        }
        changed
    }
}

impl Waker {
    pub(crate) fn wake(&self) {
        self.0.send(Vec::new()).ok();
    }
}
