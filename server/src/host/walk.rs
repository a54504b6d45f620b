//! The one folder walker.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

const TOOL_FOLDERS: [&str; 4] = ["node_modules", "site-packages", "dist-packages", "__pycache__"];
/// An environment or a cache holds one of these, whatever it is called.
const SIGNS_OF_A_TOOL: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];
/// Builds and experiment trackers keep copies of the user's source in these.
const FOLDERS_OF_COPIES: [&str; 3] = ["wandb", "mlruns", "build"];

pub(crate) type Found = Result<PathBuf, ignore::Error>;

/// The files below `folder` in order of name, those that git ignores included, as logs usually are.
pub(crate) fn all_files(folder: &Path) -> impl Iterator<Item = Found> + use<> {
    let mut walker = plain_walker(folder);
    walker.filter_entry(|entry| !is_folder(entry) || !is_foreign(entry.path()));
    files_in_order(walker)
}

/// Like [`all_files`], but without what git ignores and without generated copies.
pub(crate) fn original_files(folder: &Path) -> impl Iterator<Item = Found> + use<> {
    let mut walker = plain_walker(folder);
    walker.git_ignore(true).git_exclude(true).parents(true).require_git(false);
    walker
        .filter_entry(|entry| !is_folder(entry) || !(is_foreign(entry.path()) || holds_copies(entry.path())));
    files_in_order(walker)
}

/// Every file below `folder` that is not hidden, in order of name, following links.
pub(crate) fn visible_files(folder: &Path) -> impl Iterator<Item = Found> + use<> {
    let mut walker = plain_walker(folder);
    walker.hidden(true).follow_links(true);
    files_in_order(walker)
}

/// What is directly in `folder`, in no order, for a caller that decides where to go next.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let entries = plain_walker(folder).max_depth(Some(1)).build();
    let readable =
        entries.filter_map(|entry| entry.inspect_err(|error| tracing::debug!(%error, "cannot list")).ok());
    readable.filter(|entry| entry.depth() > 0)
}

/// Hidden folders, installed packages, environments and caches.
pub(crate) fn is_foreign(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.')
        || TOOL_FOLDERS.contains(&&*name)
        || SIGNS_OF_A_TOOL.iter().any(|sign| folder.join(sign).exists())
}

pub(crate) fn holds_copies(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| FOLDERS_OF_COPIES.iter().any(|copies| name == *copies))
}

fn plain_walker(folder: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(folder);
    walker.standard_filters(false);
    walker
}

fn files_in_order(mut walker: WalkBuilder) -> impl Iterator<Item = Found> {
    walker.sort_by_file_name(Ord::cmp).build().filter_map(|entry| match entry {
        Ok(entry) if is_file(&entry) => Some(Ok(entry.into_path())),
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    })
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn is_file(entry: &DirEntry) -> bool {
    let is_regular = entry.file_type().is_some_and(|kind| kind.is_file());
    is_regular || (entry.path_is_symlink() && entry.path().is_file())
}
