//! The user's source on this machine: the buffers that are open, and the files on disk.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dashmap::{DashMap, DashSet};

use super::diagnostic::FileKey;
use crate::base::text::{LineEnds, Text};
use crate::host::files;
use crate::host::watch::{self, Scope, Stamp};

/// A traceback can name any file, and no source file is this large.
const MAX_SOURCE_BYTES: u64 = 16 << 20;
const MAX_REMEMBERED_FILES: usize = 500;

#[derive(Default)]
pub(crate) struct Sources {
    /// The project's folders.
    pub(super) roots: Vec<PathBuf>,
    pub(super) buffers: HashMap<FileKey, Arc<Text>>,
    /// The code cells of each notebook, in order.
    pub(super) notebooks: HashMap<FileKey, Vec<FileKey>>,
    /// The project's Python files by name. A partial list could make an ambiguous path look certain.
    listing: OnceLock<HashMap<OsString, Vec<PathBuf>>>,
    /// Where to list them when they are first needed, if no watcher does.
    scope: Option<Scope>,
    read: DashMap<PathBuf, (Stamp, Arc<Text>)>,
    too_large: DashSet<PathBuf>,
}

impl Sources {
    /// For a command that reads once and ends.
    pub(super) fn on_demand(root: PathBuf, scope: Scope) -> Self {
        Self { roots: vec![root], scope: Some(scope), ..Self::default() }
    }

    pub(super) fn set_listing(&mut self, files: Vec<PathBuf>) {
        self.listing = OnceLock::from(by_name(files));
    }

    /// The buffer's text if the file is open, and otherwise what is on disk.
    pub(super) fn text(&self, file: &FileKey) -> Option<Arc<Text>> {
        match self.buffers.get(file) {
            Some(text) => Some(text.clone()),
            None => self.text_on_disk(file.path()?),
        }
    }

    pub(super) fn text_on_disk(&self, path: &Path) -> Option<Arc<Text>> {
        let stamp = Stamp::of_file(path)?;
        if let Some(known) = self.read.get(path)
            && known.0 == stamp
        {
            return Some(known.1.clone());
        }
        if stamp.length > MAX_SOURCE_BYTES {
            self.too_large.insert(path.to_owned());
            return None;
        }
        let content =
            files::read_text(path).inspect_err(|error| tracing::warn!(?path, %error, "cannot read")).ok()?;
        let text = Arc::new(Text::new(content, LineEnds::FeedOrReturn));
        if self.read.len() >= MAX_REMEMBERED_FILES {
            self.read.clear();
        }
        self.read.insert(path.to_owned(), (stamp, text.clone()));
        Some(text)
    }

    /// The open files of this name.
    pub(super) fn open_namesakes(&self, name: &OsStr) -> Vec<&Path> {
        let open = self.buffers.keys().filter_map(FileKey::path);
        open.filter(|path| path.file_name() == Some(name)).collect()
    }

    /// The project's files of this name; `None` until they have all been listed.
    pub(super) fn listed_namesakes(&self, name: &OsStr) -> Option<Vec<&Path>> {
        let listing = match &self.scope {
            Some(scope) => self.listing.get_or_init(|| by_name(watch::python_files(scope))),
            None => self.listing.get()?,
        };
        Some(listing.get(name).into_iter().flatten().map(PathBuf::as_path).collect())
    }

    pub(super) fn is_in_project(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    /// One line for each file that was passed over since the last call.
    pub(super) fn take_notices(&self) -> Vec<String> {
        let limit = MAX_SOURCE_BYTES >> 20;
        let mut notices = Vec::new();
        self.too_large.retain(|file| {
            let name = file.display();
            notices.push(format!("{name}: a source file of more than {limit} MiB is marked only while open"));
            false
        });
        notices
    }
}

fn by_name(files: Vec<PathBuf>) -> HashMap<OsString, Vec<PathBuf>> {
    let mut listing: HashMap<OsString, Vec<PathBuf>> = HashMap::new();
    for file in files {
        listing.entry(file.file_name().unwrap_or_default().to_owned()).or_default().push(file);
    }
    listing
}
