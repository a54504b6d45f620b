//! The thread that keeps reading the Python files around those that are open.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::background::Found;
use super::change::Change;
use crate::host::watch::Stamp;
use crate::workspace::check::surroundings;

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// The pause after a look at a large project is this many times as long as the look.
const PAUSE_PER_LOOK: u32 = 200;

pub(super) struct ProjectWatcher {
    folders: Sender<PathBuf>,
    sent: BTreeSet<PathBuf>,
}

impl ProjectWatcher {
    pub(super) fn start(post: impl Fn(Change) + Send + 'static) -> Self {
        let (folders, received) = mpsc::channel();
        std::thread::spawn(move || watch(&received, post));
        Self { folders, sent: BTreeSet::new() }
    }

    /// Has the project around this folder read from now on.
    pub(super) fn include(&mut self, folder: &Path) {
        if self.sent.insert(folder.to_owned()) && self.folders.send(folder.to_owned()).is_err() {
            tracing::warn!("the thread that reads the project has ended");
        }
    }
}

fn watch(folders: &Receiver<PathBuf>, post: impl Fn(Change)) {
    let mut roots = BTreeSet::new();
    let mut stamps = HashMap::new();
    let mut pause = Duration::MAX;
    loop {
        match folders.recv_timeout(pause) {
            Ok(folder) => drop(roots.insert(surroundings::root_above(&folder).to_owned())),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        let start = Instant::now();
        let mut current = HashMap::new();
        for path in roots.iter().flat_map(|root| surroundings::python_files(root)) {
            current.extend(Stamp::of_file(&path).map(|stamp| (path, stamp)));
        }
        pause = SHORTEST_PAUSE.max(start.elapsed() * PAUSE_PER_LOOK);

        let written =
            current.iter().filter(|(path, stamp)| stamps.get(*path) != Some(*stamp)).map(|(path, _)| path);
        let mut changes: Vec<_> = written.map(|path| (path.clone(), surroundings::read(path))).collect();
        changes
            .extend(stamps.into_keys().filter(|path| !current.contains_key(path)).map(|path| (path, None)));
        changes.sort();
        stamps = current;
        if !changes.is_empty() {
            post(Change::Found(Found::Sources(changes)));
        }
    }
}
