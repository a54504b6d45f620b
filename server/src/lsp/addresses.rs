//! Between the client's addresses and the workspace's files.

use std::path::PathBuf;
use std::sync::Arc;

use dashmap::DashMap;
use tower_lsp::lsp_types::Url;

use crate::workspace::FileKey;

/// Clients differ in what they escape, so each open file is addressed as the client spelled it.
#[derive(Clone, Default)]
pub(super) struct Addresses(Arc<DashMap<FileKey, Url>>);

impl Addresses {
    pub(super) fn learn(&self, uri: &Url) -> FileKey {
        let file = file(uri);
        self.0.insert(file.clone(), uri.clone());
        file
    }

    pub(super) fn of(&self, file: &FileKey) -> Option<Url> {
        if let Some(known) = self.0.get(file) {
            return Some(known.clone());
        }
        match file {
            FileKey::Path(path) => Url::from_file_path(path).ok().map(with_lower_case_drive),
            FileKey::Buffer(name) => name.parse().ok(),
        }
    }
}

pub(super) fn file(uri: &Url) -> FileKey {
    path(uri).map_or_else(|| FileKey::Buffer(uri.to_string()), FileKey::Path)
}

pub(super) fn path(uri: &Url) -> Option<PathBuf> {
    if uri.scheme() == "file" { uri.to_file_path().ok() } else { None }
}

/// As VS Code spells it.
fn with_lower_case_drive(mut uri: Url) -> Url {
    if let [b'/', drive @ b'A'..=b'Z', b':', ..] = uri.path().as_bytes() {
        uri.set_path(&format!("/{}{}", char::from(drive.to_ascii_lowercase()), &uri.path()[2..]));
    }
    uri
}
