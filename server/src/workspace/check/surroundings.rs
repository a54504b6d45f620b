//! Finds the project that a file belongs to, and reads its Python files.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crate::host::{files, walk};

const SIGNS_OF_A_ROOT: [&str; 5] =
    [".git", "pyproject.toml", "setup.py", "requirements.txt", "torchmedic.toml"];
const MAX_FOLDERS: usize = 3000;
const MAX_FILES: usize = 10_000;
/// A folder whose first this many entries hold no Python file is data.
const MAX_ENTRIES_WITHOUT_PYTHON: usize = 500;
/// A larger file is generated or data.
const MAX_FILE_BYTES: u64 = 2 << 20;

/// The Python files below a project's root, the shallowest first.
pub(in crate::workspace) fn python_files(root: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = folders.pop_front() else { break };
        let (own, below) = list(&folder);
        files.extend(own);
        folders.extend(below);
    }
    if !folders.is_empty() || files.len() > MAX_FILES {
        tracing::debug!(?root, "the project is too large to be read whole; its deepest files are left out");
    }
    files.truncate(MAX_FILES);
    files
}

/// A file's text without its byte-order mark; `None` if it cannot be read or is too large.
pub(in crate::workspace) fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
    files::read_text(path).inspect_err(|error| tracing::debug!(?path, %error, "cannot read")).ok()
}

/// The nearest folder that looks like a project's, or else the outermost package, or else `folder` itself.
pub(in crate::workspace) fn root_above(folder: &Path) -> &Path {
    let home = std::env::home_dir();
    let may_be_root =
        |it: &&Path| Some(*it) != home.as_deref() && it.parent().is_some() && !walk::is_foreign(it);
    let mut candidates = folder.ancestors().take_while(may_be_root);
    let marked = candidates.find(|it| SIGNS_OF_A_ROOT.iter().any(|sign| it.join(sign).exists()));
    let packages = folder.ancestors().take_while(|it| it.join("__init__.py").exists());
    marked.or_else(|| packages.last()).unwrap_or(folder)
}

/// A folder's Python files, and the folders in it that may hold more.
fn list(folder: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let mut files = Vec::new();
    let mut folders = Vec::new();
    for (index, entry) in walk::entries(folder).enumerate() {
        if index == MAX_ENTRIES_WITHOUT_PYTHON && files.is_empty() {
            return Default::default();
        }
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            folders.push(entry.into_path());
        } else if entry.path().extension().is_some_and(|extension| extension == "py") {
            files.push(entry.into_path());
        }
    }
    folders.retain(|folder| !walk::is_foreign(folder) && !walk::holds_copies(folder));
    files.sort();
    folders.sort();
    (files, folders)
}
