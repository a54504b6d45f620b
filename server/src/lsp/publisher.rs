//! Sends the client whatever differs from what it was last sent.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{MessageType, PublishDiagnosticsParams, Url};

use super::extension::{Status, StreamFindings};
use super::outbox::Outbox;
use super::to_proto::Translator;
use super::{alert, status};
use crate::workspace::{BufferKind, FileKey, Problem, Snapshot, View};

pub(super) struct Publisher {
    outbox: Outbox,
    translator: Translator,
    last: Option<Arc<Snapshot>>,
    /// The address under which each file has diagnostics.
    published: HashMap<FileKey, Url>,
    counts: Value,
    pub(super) is_syncing: bool,
}

impl Publisher {
    pub(super) fn new(outbox: Outbox, translator: Translator) -> Self {
        Self {
            outbox,
            translator,
            last: None,
            published: HashMap::new(),
            counts: Value::Null,
            is_syncing: false,
        }
    }

    pub(super) fn publish(&mut self, snapshot: Arc<Snapshot>) {
        let last = self.last.replace(snapshot.clone());
        self.publish_diagnostics(&snapshot, last.as_deref());
        if self.translator.abilities.notifications {
            self.publish_streams(&snapshot, last.as_deref());
            self.publish_status(&snapshot, last.as_deref());
        }
    }

    pub(super) fn tell(&self, notices: &[String]) {
        for notice in notices {
            self.outbox.show(MessageType::WARNING, notice);
        }
    }

    pub(super) fn alert(&self, problems: Vec<Problem>) {
        if !problems.is_empty() {
            self.outbox.runtime.spawn(alert::alert(
                problems,
                self.outbox.client.clone(),
                self.translator.clone(),
            ));
        }
    }

    fn publish_diagnostics(&mut self, snapshot: &Snapshot, last: Option<&Snapshot>) {
        let addresses = &self.translator.addresses;
        let is_gone = |file: &FileKey, uri: &mut Url| {
            !snapshot.views.contains_key(file) || addresses.of(file).as_ref() != Some(uri)
        };
        for (_, uri) in self.published.extract_if(is_gone) {
            self.outbox.send::<PublishDiagnostics>(PublishDiagnosticsParams::new(uri, Vec::new(), None));
        }
        for (file, view) in &snapshot.views {
            let is_unpublished = !view.annotations.is_empty() && !self.published.contains_key(file);
            if !is_unpublished && !is_news(view, last.and_then(|last| last.views.get(file))) {
                continue;
            }
            let Some(uri) = addresses.of(file) else { continue };
            if view.annotations.is_empty() {
                self.published.remove(file);
            } else {
                self.published.insert(file.clone(), uri.clone());
            }
            let diagnostics =
                view.annotations.iter().map(|found| self.translator.diagnostic(found)).collect();
            self.outbox.send::<PublishDiagnostics>(PublishDiagnosticsParams::new(
                uri,
                diagnostics,
                view.version,
            ));
        }
    }

    fn publish_streams(&self, snapshot: &Snapshot, last: Option<&Snapshot>) {
        let none = HashMap::new();
        let before = last.map_or(&none, |last| &last.streams);
        let gone = before.keys().filter(|id| !snapshot.streams.contains_key(*id));
        for id in snapshot.streams.keys().chain(gone) {
            let annotations = snapshot.streams.get(id).map_or(&[][..], Vec::as_slice);
            if annotations != before.get(id).map_or(&[][..], Vec::as_slice) {
                let findings: Value =
                    annotations.iter().map(|found| self.translator.finding(found)).collect();
                self.outbox.send::<StreamFindings>(json!({ "id": id, "findings": findings }));
            }
        }
    }

    fn publish_status(&mut self, snapshot: &Snapshot, last: Option<&Snapshot>) {
        let Some(threads) = snapshot.threads else { return };
        let counts = status::counts(snapshot, threads, self.is_syncing);
        if counts != self.counts || last.is_none_or(|last| last.problems != snapshot.problems) {
            self.counts = counts.clone();
            self.outbox.send::<Status>(status::with_failures(counts, snapshot, &self.translator));
        }
    }
}

/// Each version of a log or of Python gets an answer, even an empty one.
fn is_news(view: &View, before: Option<&View>) -> bool {
    let is_analysed = matches!(view.kind, BufferKind::Log | BufferKind::Python);
    match before {
        Some(before) => {
            before.annotations != view.annotations || (is_analysed && before.version != view.version)
        }
        None => is_analysed,
    }
}
