//! Answers from the stored threads, whatever state the data folder is in and whoever else is writing it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::index::{self, Hit, Index, Lock};
use super::store::{self, Key, Store};
use super::{Address, Conversation, FoundThread, ThreadId};

const THREADS_FOUND: usize = 3;
/// The longest that a lookup waits, for another process's commit or for the index to catch up.
const PATIENCE: Duration = Duration::from_millis(300);
/// How long a failed update of the index is not tried again.
const RESPITE: Duration = Duration::from_secs(60);
/// A card's author chose its threads, so each counts as a perfect match; see [`Hit::score`].
const CITED_SCORE: f32 = 1.0;
/// An answer that can be shown is worth a somewhat weaker match.
const ANSWER_BONUS: f32 = 0.15;

/// The threads in a data folder.
pub(crate) struct Forum {
    folder: PathBuf,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    index: Option<Arc<Index>>,
    is_updating: bool,
    failure: Option<(Instant, String)>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Summary {
    pub(crate) threads: u32,
    pub(crate) solved: u32,
    /// Threads whose answer, accepted or confirmed, is stored.
    pub(crate) answers: u32,
    /// When an import last changed the threads or a sync last finished, in RFC 3339.
    pub(crate) updated: Option<String>,
    /// Whole days since `updated`.
    pub(crate) age_days: Option<i64>,
    /// Why lookups find less than they should.
    pub(crate) problem: Option<String>,
}

impl Forum {
    /// Touches nothing until the first lookup.
    pub(crate) fn open(data_folder: &Path) -> Forum {
        Forum { folder: data_folder.to_owned(), state: Arc::default() }
    }

    /// The best threads for a finding: of those its card cites, and of those that match its message well.
    pub(crate) fn threads_for(&self, message: &str, cited: &[u64]) -> Vec<FoundThread> {
        self.try_threads_for(message, cited).unwrap_or_default()
    }

    /// The best threads for plain words or a pasted error.
    pub(crate) fn search(&self, words: &str, limit: usize) -> Vec<FoundThread> {
        let Ok(Some(store)) = Store::open(&self.folder, PATIENCE) else { return Vec::new() };
        let hits = self.hits(&store, |index| index.search(words, limit));
        hits.iter().filter_map(|hit| read_found(&store, hit.key)).take(limit).collect()
    }

    /// `None` unless the thread's posts are stored.
    pub(crate) fn conversation(&self, id: &ThreadId) -> anyhow::Result<Option<Conversation>> {
        let read = || match Store::open(&self.folder, Duration::from_secs(5))? {
            Some(store) => store.numbered(&id.forum, id.number),
            None => Ok(None),
        };
        let thread = read().map_err(|error| store::explain(error, &self.folder))?;
        Ok(thread
            .filter(|thread| !thread.posts.is_empty())
            .map(|thread| Conversation::new(&id.forum, &thread)))
    }

    /// Waits until the index holds all that is stored, for commands that would rather be right than quick.
    /// `progress` is called only if there is work to do.
    pub(crate) fn catch_up(&self, progress: &mut dyn FnMut(u64, u64)) -> anyhow::Result<()> {
        let mut update = || {
            let Some(store) = Store::open(&self.folder, Duration::from_secs(60))? else { return Ok(()) };
            let version = store.version()?;
            if self.reopen(&version).is_some_and(|index| index.version == version) {
                return Ok(());
            }
            index::update(&self.folder, &Lock::wait(&self.folder)?, progress)
        };
        update().map_err(|error| store::explain(error, &self.folder))
    }

    pub(crate) fn summary(&self) -> Summary {
        self.try_summary().unwrap_or_else(|error| Summary {
            problem: Some(format!("{:#}", store::explain(error, &self.folder))),
            ..Summary::default()
        })
    }

    fn try_threads_for(&self, message: &str, cited: &[u64]) -> anyhow::Result<Vec<FoundThread>> {
        let Some(store) = Store::open(&self.folder, PATIENCE)? else { return Ok(Vec::new()) };
        let hits = self.hits(&store, |index| index.threads_about(message));
        let mut ranked: Vec<(f32, FoundThread)> = Vec::new();
        let mut taken = Vec::new();
        for &number in cited {
            let Ok(stored_number) = u32::try_from(number) else { continue };
            let key = store.key(&Address::pytorch(), stored_number)?.filter(|key| !taken.contains(key));
            let Some((key, thread)) = key.and_then(|key| Some((key, read_found(&store, key)?))) else {
                continue;
            };
            // Among a card's threads, the one with this very wording comes first.
            let matched = hits.iter().find(|hit| hit.key == key).map_or(0.0, |hit| hit.score / 20.0);
            let solved = if thread.solved == Some(true) { index::SOLVED_BONUS as f32 } else { 0.0 };
            ranked.push((CITED_SCORE + solved + matched, FoundThread { is_cited: true, ..thread }));
            taken.push(key);
        }
        let others = hits.iter().filter(|hit| !taken.contains(&hit.key));
        ranked.extend(
            others.filter_map(|hit| Some((hit.score, read_found(&store, hit.key)?))).take(THREADS_FOUND),
        );
        for (score, _) in ranked.iter_mut().filter(|(_, thread)| thread.answer.is_some()) {
            *score += ANSWER_BONUS;
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ranked.into_iter().map(|(_, thread)| thread).take(THREADS_FOUND).collect())
    }

    fn try_summary(&self) -> anyhow::Result<Summary> {
        let Some(store) = Store::open(&self.folder, Duration::from_secs(5))? else {
            return Ok(Summary::default());
        };
        let counts = store.counts()?;
        let version = store.version()?;
        let is_indexed = self.index(&store).is_some_and(|index| index.version == version);
        let problem = match &lock(&self.state).failure {
            _ if is_indexed || counts.threads == 0 => None,
            Some((_, failure)) => Some(failure.clone()),
            None => Some(
                "the search index is behind the threads; `torchmedic search` brings it up to date".to_owned(),
            ),
        };
        let updated = counts.changed.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
        Ok(Summary {
            threads: counts.threads,
            solved: counts.solved,
            answers: counts.answers,
            updated: updated.map(|time| time.to_string()),
            age_days: updated
                .map(|time| (jiff::Timestamp::now().as_second() - time.as_second()).max(0) / 86_400),
            problem,
        })
    }

    fn hits(&self, store: &Store, query: impl Fn(&Index) -> anyhow::Result<Vec<Hit>>) -> Vec<Hit> {
        let Some(index) = self.index(store) else { return Vec::new() };
        index::guarded(|| query(&index)).unwrap_or_else(|_| {
            // The update verifies the checksums, and rebuilds the index if they are wrong.
            self.update_in_background(PATIENCE);
            lock(&self.state).index = None;
            self.index(store).and_then(|index| index::guarded(|| query(&index)).ok()).unwrap_or_default()
        })
    }

    /// The freshest index that can be had without a long wait.
    fn index(&self, store: &Store) -> Option<Arc<Index>> {
        let version = store.version().ok()?;
        let is_current = |index: &Arc<Index>| index.version == version;
        let held = lock(&self.state).index.clone();
        let is_first_use = held.is_none();
        let found = held.filter(is_current).or_else(|| self.reopen(&version));
        if found.as_ref().is_some_and(is_current) {
            return found;
        }
        // A scan has this one chance. A server has more, and during a sync is always a little behind.
        if !is_first_use && found.is_some() {
            self.update_in_background(Duration::ZERO);
            return found;
        }
        self.update_in_background(PATIENCE);
        self.reopen(&version)
    }

    /// The index on disk, or failing that the one opened before.
    fn reopen(&self, store: &store::Version) -> Option<Arc<Index>> {
        let opened = index::guarded(|| Index::open(&self.folder)).ok();
        // Another process may have stored and indexed more since `store` was read.
        let is_usable = |index: &Arc<Index>| index.version.identity == store.identity;
        let mut state = lock(&self.state);
        state.index = opened.map(Arc::new).filter(is_usable).or(state.index.take().filter(is_usable));
        state.index.clone()
    }

    /// Starts an update unless one is running, here or in another process, and waits a while for it.
    fn update_in_background(&self, patience: Duration) {
        let mut state = lock(&self.state);
        if state.is_updating || state.failure.as_ref().is_some_and(|(when, _)| when.elapsed() < RESPITE) {
            return;
        }
        let (folder, shared) = (self.folder.clone(), Arc::clone(&self.state));
        let (finished, on_finish) = mpsc::channel::<()>();
        let update = move || {
            let result = index::update_if_free(&folder);
            let mut state = lock(&shared);
            state.is_updating = false;
            state.failure =
                result.err().map(|error| (Instant::now(), format!("{:#}", store::explain(error, &folder))));
            drop(finished);
        };
        state.is_updating = std::thread::Builder::new().name("index".into()).spawn(update).is_ok();
        drop(state);
        let _ = on_finish.recv_timeout(patience);
    }
}

/// `None` for a thread that was removed after it was indexed.
fn read_found(store: &Store, key: Key) -> Option<FoundThread> {
    let (forum, thread) = store.thread(key).ok()??;
    Some(FoundThread::new(&forum, &thread))
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
