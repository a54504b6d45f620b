//! Sorts the entries of one folder into logs, Python files and folders.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Scope;
use crate::base::pattern::pattern;
use crate::host::walk;

#[derive(Default)]
pub(super) struct Listing {
    pub(super) logs: Vec<PathBuf>,
    pub(super) python_files: Vec<PathBuf>,
    /// Their names.
    pub(super) folders: HashSet<OsString>,
    pub(super) entries: usize,
    /// There were more entries than were read.
    pub(super) is_cut: bool,
}

pub(super) fn list(folder: &Path, scope: &Scope, max_entries: usize) -> Listing {
    let mut listing = Listing::default();
    // A tracker's copies of the source would make every path ambiguous.
    let holds_originals =
        !way_to(folder, scope).any(|above| walk::holds_copies(above) && !scope.is_a_root(above));
    let mut entries = walk::entries(folder);
    for entry in entries.by_ref().take(max_entries) {
        listing.entries += 1;
        let path = entry.path();
        let is_a_link = entry.path_is_symlink();
        if is_a_link && !leads_elsewhere(path, scope) {
            continue;
        }
        if entry.file_type().is_some_and(|kind| kind.is_dir()) || (is_a_link && path.is_dir()) {
            if scope.enters(path) {
                listing.folders.insert(entry.file_name().to_owned());
            }
        } else if path.extension().is_some_and(|extension| extension == "py") {
            if holds_originals {
                listing.python_files.push(entry.into_path());
            }
        } else if scope.takes_log(path) && !is_rotated(path) {
            listing.logs.push(entry.into_path());
        }
    }
    listing.is_cut = entries.next().is_some();
    listing
}

/// The folder and those above it, as far as the scope's root.
fn way_to<'a>(folder: &'a Path, scope: &Scope) -> impl Iterator<Item = &'a Path> {
    folder.ancestors().take_while(|above| scope.roots().any(|root| above.starts_with(root)))
}

/// True of `logs -> /scratch/logs`. False of a loop, and of `latest-run`, whose logs would be found twice.
fn leads_elsewhere(link: &Path, scope: &Scope) -> bool {
    let Ok(target) = link.canonicalize() else { return false };
    let mut way_here = way_to(link, scope).skip(1).filter_map(|above| above.canonicalize().ok());
    way_here.all(|above| !target.starts_with(&above) && !above.starts_with(&target))
}

/// `train.log.1` beside `train.log` holds what has been read already.
fn is_rotated(log: &Path) -> bool {
    pattern!(r"\.(?:log|out|err)\.[\d-]+$").is_match(&log.to_string_lossy())
        && log.with_extension("").exists()
}
