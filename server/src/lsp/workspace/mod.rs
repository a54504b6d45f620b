//! All that the server knows. The files here change it, [`analyse`] it, and [`publish`] what has changed.

mod analyse;
mod documents;
mod notices;
mod publish;
mod runs;
mod status;
mod views;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};
use tower_lsp::lsp_types::Url;

use super::annotation::Annotation;
use super::config::Config;
use super::corpus;
use super::disk::Disk;
use super::document::Document;
use super::failures::Failures;
use super::from_proto::Abilities;
use super::outbox::Outbox;
use super::streams::Stream;
use super::view::Views;
use super::worker::Worker;
use crate::host::watch::Attempt;
use crate::workspace::engine::Engine;
use notices::Notices;
use publish::Publisher;

pub(super) struct Workspace {
    abilities: Abilities,
    config: Config,
    documents: HashMap<Url, Document>,
    /// The code cells of each notebook, in order.
    notebooks: HashMap<Url, Vec<Url>>,
    /// Files that are open, but too large for the client to sync.
    unsynced: Vec<Url>,
    /// Oldest first.
    streams: Vec<Stream>,
    disk: Disk,
    logs: BTreeMap<PathBuf, Vec<Arc<Annotation>>>,
    attempts: HashMap<PathBuf, Attempt>,
    sources: Option<Vec<PathBuf>>,
    failures: Failures,
    notices: Notices,
    /// `None` until they have been counted.
    threads: Option<u32>,
    is_syncing: bool,
    publisher: Publisher,
    /// The client may not have the latest.
    has_changed: bool,
}

impl Workspace {
    pub(super) fn new(
        config: Config,
        abilities: Abilities,
        outbox: Outbox,
        views: Views,
        worker: Worker,
    ) -> Self {
        corpus::watch(worker.clone());
        let mut notices = Notices::new(outbox.clone());
        notices.set_problems(&config.engine.problems);
        Self {
            abilities,
            disk: Disk::start(&config, worker),
            config,
            documents: HashMap::new(),
            notebooks: HashMap::new(),
            unsynced: Vec::new(),
            streams: Vec::new(),
            logs: BTreeMap::new(),
            attempts: HashMap::new(),
            sources: None,
            failures: Failures::default(),
            notices,
            threads: None,
            is_syncing: false,
            publisher: Publisher::new(outbox, views),
            has_changed: true,
        }
    }

    /// Works through every change so far, and tells the client.
    pub(super) fn refresh(&mut self) {
        self.analyse();
        if std::mem::take(&mut self.has_changed) {
            self.publish();
        }
    }

    pub(super) fn engine(&self) -> Arc<Engine> {
        self.config.engine.clone()
    }

    /// `change` gets the workspace folders and the editor's settings.
    pub(super) fn reconfigure(&mut self, change: impl FnOnce(&mut Vec<PathBuf>, &mut Map<String, Value>)) {
        let (mut roots, mut from_editor) = (self.config.roots.clone(), self.config.from_editor.clone());
        change(&mut roots, &mut from_editor);
        let config = Config::load(roots, from_editor, Some(&self.config));
        let has_new_cards = !Arc::ptr_eq(&config.engine.deck, &self.config.engine.deck);
        self.config = config;
        self.notices.set_problems(&self.config.engine.problems);
        for document in self.documents.values_mut() {
            document.classify(&self.config.scope);
            if has_new_cards {
                document.checkpoints.forget_after(0);
            }
        }
        self.disk.configure(&self.config);
        self.pin_open_logs();
        self.failures.search_again();
        self.diagnose_again();
    }

    pub(super) fn compare_with_disk(&mut self) {
        if self.config.has_changed_on_disk() {
            self.reconfigure(|_, _| {});
        }
        self.follow_unopened_sources();
    }

    /// The stored threads have changed, or have been counted for the first time.
    pub(super) fn take_corpus(&mut self, threads: u32) {
        if self.threads.replace(threads).is_some() {
            self.config.engine.forget_threads();
            self.disk.diagnose_again();
            self.diagnose_again();
        }
        self.has_changed = true;
    }

    pub(super) fn set_syncing(&mut self, is_syncing: bool) {
        (self.is_syncing, self.has_changed) = (is_syncing, true);
    }

    pub(super) fn announce(&mut self, notice: String) {
        self.has_changed |= self.notices.add(notice);
    }

    fn diagnose_again(&mut self) {
        self.documents.values_mut().for_each(|document| document.is_stale = true);
        self.streams.iter_mut().for_each(Stream::diagnose_again);
        self.has_changed = true;
    }
}
