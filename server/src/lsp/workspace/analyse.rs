//! Brings the annotations, the failures and their marks up to date.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use tower_lsp::lsp_types::Url;

use super::Workspace;
use crate::host::watch::Stamp;
use crate::lsp::annotation::Annotation;
use crate::lsp::checks::{self, MAX_PROGRAM_BYTES};
use crate::lsp::document::{Document, Kind};
use crate::lsp::failures::Route;
use crate::lsp::locate::{Locator, MAX_SOURCE_BYTES, Run};

impl Workspace {
    pub(super) fn analyse(&mut self) {
        while let Some((key, document)) = self.documents.iter_mut().find(|(_, document)| document.is_stale) {
            // Marked first, so that a document that makes the analysis panic is not tried for ever.
            (document.is_stale, self.has_changed) = (false, true);
            let (key, kind) = (key.clone(), document.kind);
            document.annotations.clear();
            match kind {
                Kind::Log => self.diagnose_log(key),
                Kind::Python if self.config.engine.settings.checks => self.check(key),
                _ => self.failures.unfollow(|route| matches!(route, Route::Document(uri) if *uri == key)),
            }
        }
        let mut notices = Vec::new();
        for stream in &mut self.streams {
            let Some(reached) = stream.diagnose(&self.config.engine) else { continue };
            notices.extend(reached);
            self.failures.report(&Route::Stream(stream.start.id.clone()), &stream.run(), &stream.annotations);
            self.has_changed = true;
        }
        let Self { config, documents, notebooks, sources, failures, .. } = self;
        let (sources, too_large) = (sources.as_deref(), Default::default());
        let locator = Locator { config, documents, notebooks, sources, too_large };
        failures.place_marks(&locator);
        notices.extend(locator.too_large.take().iter().map(|file| {
            let limit = MAX_SOURCE_BYTES >> 20;
            format!("{}: a source file of more than {limit} MiB is marked only while open", file.display())
        }));
        notices.into_iter().for_each(|notice| self.announce(notice));
    }

    fn diagnose_log(&mut self, key: Url) {
        let Some(document) = self.documents.get_mut(&key) else { return };
        let log = document.checkpoints.read(document.text.as_str(), &self.config.engine);
        let diagnosis = self.config.engine.diagnose(&[(&name(document), &log)]);
        let place = |finding| Arc::new(Annotation::in_document(finding, &document.uri, &document.text));
        document.annotations = diagnosis.findings.into_iter().map(place).collect();
        let path = document.path.as_deref();
        let written = path.and_then(Stamp::of_file).map_or_else(SystemTime::now, |stamp| stamp.modified);
        let run = Run { folder: path.and_then(Path::parent).map(Path::to_owned), cell: None, written };
        self.failures.report(&Route::Document(key), &run, &document.annotations);
        diagnosis.notices.into_iter().for_each(|notice| self.announce(notice));
    }

    fn check(&mut self, key: Url) {
        let notebook = self.notebooks.values().find(|cells| cells.contains(&key));
        let mut keys = notebook.cloned().unwrap_or_else(|| vec![key.clone()]);
        keys.retain(|key| self.documents.get(key).is_some_and(|cell| cell.kind == Kind::Python));
        let cells: Vec<&Document> = keys.iter().map(|key| &self.documents[key]).collect();
        let Some(annotations) = checks::check(&cells, &self.config.engine) else {
            let (name, limit) = (name(&self.documents[&key]), MAX_PROGRAM_BYTES >> 20);
            return self.announce(format!("{name}: Python source of more than {limit} MiB is not checked"));
        };
        for (key, annotations) in keys.into_iter().zip(annotations) {
            self.documents
                .entry(key)
                .and_modify(|cell| (cell.annotations, cell.is_stale) = (annotations, false));
        }
    }
}

fn name(document: &Document) -> String {
    document.path.as_ref().map_or_else(|| document.uri.to_string(), |path| path.display().to_string())
}
