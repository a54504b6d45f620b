//! All that an editor needs to know, kept current.
//!
//! A [`Workspace`] takes each [`Change`] in order and then gives a [`Snapshot`]. It diagnoses [`buffer`]s,
//! [`stream`]s and logs on disk, joins what they show into [`occurrences`] that [`mark`] source lines, and
//! keeps in [`dismissals`] what a restart must not undo.

mod alerts;
mod analyse;
mod annotation;
mod background;
mod buffer;
mod change;
mod checkpoints;
mod checks;
mod config;
mod dismissals;
mod mark;
mod notices;
mod occurrence;
mod occurrences;
mod pasted;
mod project_watcher;
mod reruns;
mod snapshot;
mod stream;
mod views;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

pub(crate) use annotation::{Annotation, Echo, Location};
pub(crate) use buffer::{BufferEdit, BufferKind, NewBuffer};
pub(crate) use change::Change;
pub(crate) use snapshot::{Problem, Snapshot, View};
pub(crate) use stream::StreamStart;

use super::check::cache::CheckCache;
use super::diagnostic::FileKey;
use super::disk_logs::DiskLogs;
use super::sources::Sources;
use crate::base::text::LineEnds;
use crate::host::settings::data_folder;
use crate::triage::Attempt;
use alerts::Alerts;
use background::{DiskWatcher, Found};
use buffer::Buffer;
use config::Config;
use dismissals::Dismissals;
use notices::Notices;
use occurrences::Occurrences;
use project_watcher::ProjectWatcher;
use stream::Stream;

pub(crate) struct Setup {
    pub(crate) roots: Vec<PathBuf>,
    /// They win over those of the settings file.
    pub(crate) settings: Map<String, Value>,
    pub(crate) line_ends: LineEnds,
}

pub(crate) struct Workspace {
    line_ends: LineEnds,
    config: Config,
    sources: Sources,
    buffers: HashMap<FileKey, Buffer>,
    /// Logs that are open, but too large for the editor to send.
    large_logs: BTreeSet<PathBuf>,
    /// Oldest first.
    streams: Vec<Stream>,
    watcher: DiskWatcher,
    project_watcher: ProjectWatcher,
    check_cache: CheckCache,
    disk_logs: DiskLogs,
    logs: BTreeMap<PathBuf, DiagnosedLog>,
    occurrences: Occurrences,
    dismissals: Dismissals,
    alerts: Alerts,
    notices: Notices,
    /// How many are stored; `None` until they have been counted.
    threads: Option<u32>,
    /// Since the last snapshot.
    has_changed: bool,
}

/// A log on disk, as it was last diagnosed.
struct DiagnosedLog {
    annotations: Vec<Annotation>,
    /// `None` until it has printed something.
    attempt: Option<Attempt>,
}

impl Workspace {
    /// Threads of its own look at the disk, and hand what they find to `post`, for [`Self::apply`].
    pub(crate) fn new(setup: Setup, post: impl Fn(Change) + Clone + Send + Sync + 'static) -> Self {
        let mut notices = Notices::default();
        let dismissals = Dismissals::open(&data_folder(), &mut notices);
        let config = Config::load(setup.roots, setup.settings, &dismissals, None);
        notices.set_problems(&config.engine.problems);
        background::watch_store(post.clone());
        let post_gpus = post.clone();
        config.engine.machine.never_wait(move || post_gpus(Change::Found(Found::Gpus)));
        let mut sources = Sources::default();
        sources.roots = config.roots.clone();
        Self {
            line_ends: setup.line_ends,
            project_watcher: ProjectWatcher::start(post.clone()),
            check_cache: CheckCache::default(),
            watcher: DiskWatcher::start(&config, post),
            config,
            sources,
            buffers: HashMap::new(),
            large_logs: BTreeSet::new(),
            streams: Vec::new(),
            disk_logs: DiskLogs::default(),
            logs: BTreeMap::new(),
            occurrences: Occurrences::default(),
            dismissals,
            alerts: Alerts::new(),
            notices,
            threads: None,
            has_changed: true,
        }
    }

    /// Works through the changes so far. `None` if the last snapshot still holds.
    pub(crate) fn refresh(&mut self) -> Option<Arc<Snapshot>> {
        self.analyse();
        if !std::mem::take(&mut self.has_changed) {
            return None;
        }
        self.occurrences.follow(&self.sources);
        self.occurrences.remember(&mut self.dismissals);
        self.dismissals.save(&mut self.notices);
        Some(Arc::new(self.snapshot()))
    }

    /// Whether [`Self::refresh`] left logs for its next call, so as not to delay a keystroke.
    pub(crate) fn has_work(&self) -> bool {
        self.disk_logs.has_work()
    }

    /// To be called about once a second, since nobody announces a change to the settings or a closed file.
    pub(crate) fn tick(&mut self) {
        if self.config.has_changed_on_disk() {
            self.reconfigure(self.config.roots.clone(), self.config.from_editor.clone());
        }
        self.has_changed |= self.occurrences.follow(&self.sources) || self.alerts.are_waiting();
    }

    /// What the user has not been told yet.
    pub(crate) fn take_notices(&mut self) -> Vec<String> {
        self.notices.take_untold()
    }

    /// The failures of background jobs that the user has not been told of yet.
    pub(crate) fn take_alerts(&mut self, snapshot: &Snapshot) -> Vec<Problem> {
        let due = self.alerts.take_due(&snapshot.problems, &self.occurrences);
        if self.config.engine.settings.notify { due } else { Vec::new() }
    }

    fn reconfigure(&mut self, roots: Vec<PathBuf>, from_editor: Map<String, Value>) {
        let config = Config::load(roots, from_editor, &self.dismissals, Some(&self.config));
        let has_new_cards = !Arc::ptr_eq(&config.engine.deck, &self.config.engine.deck);
        self.config = config;
        self.sources.roots = self.config.roots.clone();
        self.notices.set_problems(&self.config.engine.problems);
        for buffer in self.buffers.values_mut() {
            buffer.classify(&self.config.scope);
            if has_new_cards {
                buffer.checkpoints.forget_after(0);
            }
        }
        self.watcher.configure(&self.config);
        self.pin_open_logs();
        self.diagnose_all_again();
    }

    fn diagnose_all_again(&mut self) {
        for buffer in self.buffers.values_mut() {
            buffer.is_stale = true;
        }
        self.streams.iter_mut().for_each(Stream::diagnose_again);
        self.disk_logs.diagnose_all_again();
        self.has_changed = true;
    }

    /// Open logs are followed whatever their age or place.
    fn pin_open_logs(&mut self) {
        let mut open = self.large_logs.clone();
        for (file, buffer) in &self.buffers {
            if let (FileKey::Path(path), BufferKind::Log) = (file, buffer.kind) {
                open.insert(path.clone());
            }
        }
        self.disk_logs.pin(open.clone());
        self.watcher.pin(open);
    }
}
