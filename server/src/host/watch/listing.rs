//! Sorts the entries of one folder into logs, Python files and folders.

use std::fs;
use std::path::{Path, PathBuf};

use super::Scope;
use crate::base::pattern::pattern;

#[derive(Default)]
pub(super) struct Listing {
    pub(super) logs: Vec<PathBuf>,
    pub(super) sources: Vec<PathBuf>,
    pub(super) folders: Vec<PathBuf>,
    pub(super) entries: usize,
    /// There were more entries than were read.
    pub(super) is_cut: bool,
}

pub(super) fn list(folder: &Path, scope: &Scope, max_entries: usize) -> Listing {
    let mut listing = Listing::default();
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.by_ref().take(max_entries) {
        listing.entries += 1;
        let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
        if kind.is_symlink() && !leads_elsewhere(&path, scope) {
            continue;
        }
        if kind.is_dir() || (kind.is_symlink() && path.is_dir()) {
            listing.folders.extend(Some(path).filter(|path| !is_foreign(path) && scope.enters(path)));
        } else if path.extension().is_some_and(|extension| extension == "py") {
            listing.sources.push(path);
        } else if scope.takes_log(&path) && !is_rotated(&path) {
            listing.logs.push(path);
        }
    }
    listing.is_cut = entries.next().is_some();
    listing
}

/// True of `logs -> /scratch/logs`. False of a loop, and of `latest-run`, whose logs would be found twice.
fn leads_elsewhere(link: &Path, scope: &Scope) -> bool {
    let Ok(target) = link.canonicalize() else { return false };
    let way_here =
        link.ancestors().skip(1).take_while(|above| scope.roots().any(|root| above.starts_with(root)));
    way_here
        .filter_map(|above| above.canonicalize().ok())
        .all(|above| !target.starts_with(&above) && !above.starts_with(&target))
}

/// Hidden folders and installed packages.
fn is_foreign(folder: &Path) -> bool {
    let names = pattern!(r"^(?:\.|(?:node_modules|(?:site|dist)-packages|__pycache__)$)");
    folder.file_name().is_some_and(|name| names.is_match(&name.to_string_lossy()))
        || ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"].iter().any(|sign| folder.join(sign).exists())
}

/// `train.log.1` beside `train.log` holds what has been read already.
fn is_rotated(log: &Path) -> bool {
    pattern!(r"\.(?:log|out|err)\.[\d-]+$").is_match(&log.to_string_lossy())
        && log.with_extension("").exists()
}
