//! Changes to the files that the client has open, and to the marks in them.

use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem, Url};

use super::Workspace;
use crate::host::watch::Stamp;
use crate::lsp::document::{self, Document, Kind};
use crate::lsp::failures::Route;
use crate::lsp::{from_proto, locate};

impl Workspace {
    pub(in crate::lsp) fn open(&mut self, key: Url, item: TextDocumentItem) {
        let document = Document::new(item, self.abilities.line_ends, &self.config.scope);
        self.failures.move_marks(|mark| {
            mark.stamp = mark.stamp.filter(|_| mark.uri != key);
            mark.uri != key || mark.follow(&document.text)
        });
        if document.kind == Kind::Python {
            self.failures.search_again();
        }
        self.documents.insert(key, document);
        self.pin_open_logs();
    }

    pub(in crate::lsp) fn edit(
        &mut self,
        key: &Url,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        let Some(document) = self.documents.get_mut(key) else { return };
        (document.version, self.has_changed) = (version, true);
        for change in changes {
            document.edit(change);
            self.failures.move_marks(|mark| mark.uri != *key || mark.follow(&document.text));
        }
        if document.kind == Kind::Prose {
            document.classify(&self.config.scope);
            self.pin_open_logs();
        }
    }

    pub(in crate::lsp) fn close(&mut self, key: &Url) {
        self.documents.remove(key);
        self.failures.unfollow(|route| matches!(route, Route::Document(uri) if uri == key));
        self.follow_unopened_sources();
        self.pin_open_logs();
        self.has_changed = true;
    }

    pub(in crate::lsp) fn set_cells(&mut self, notebook: Url, cells: Vec<Url>) {
        let before = self.notebooks.remove(&notebook).unwrap_or_default();
        for cell in before.iter().chain(&cells) {
            self.documents.entry(cell.clone()).and_modify(|document| document.is_stale = true);
        }
        if !cells.is_empty() {
            self.notebooks.insert(notebook, cells);
        }
    }

    pub(in crate::lsp) fn set_unsynced(&mut self, mut uris: Vec<Url>) {
        uris.retain(|uri| {
            from_proto::path(uri).is_some_and(|path| document::is_log(&path, &self.config.scope))
        });
        (self.unsynced, self.has_changed) = (uris, true);
        self.pin_open_logs();
    }

    pub(super) fn pin_open_logs(&mut self) {
        let logs = self.documents.values().filter(|document| document.kind == Kind::Log);
        let paths =
            logs.filter_map(|log| log.path.clone()).chain(self.unsynced.iter().filter_map(from_proto::path));
        self.disk.pin(paths.collect());
    }

    pub(super) fn follow_unopened_sources(&mut self) {
        self.failures.move_marks(|mark| {
            let path = from_proto::path(&mark.uri);
            let is_current =
                || mark.stamp.is_some() && mark.stamp == path.as_deref().and_then(Stamp::of_file);
            if self.documents.contains_key(&mark.uri) || is_current() {
                return true;
            }
            self.has_changed = true;
            let Some((text, stamp)) = path.as_deref().and_then(locate::read_source) else { return false };
            mark.stamp = Some(stamp);
            mark.follow(&text)
        });
    }
}
