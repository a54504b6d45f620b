//! Finds the files of threads in the folders that `import` is given.

use std::path::{Path, PathBuf};

use crate::host::walk;
use crate::threads::ImportSource;

const EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "csv", "tsv"];

/// A file that is named is read whatever it is called.
pub(crate) fn exports_in(paths: &[PathBuf]) -> ImportSource<'static> {
    let mut files = Vec::new();
    let mut unlisted = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let found_before = files.len();
        // Hidden files include the "._topics.json" that macOS leaves in archives.
        for found in walk::visible_files(path) {
            match found {
                Ok(file) if is_export(&file) => files.push(file),
                Ok(_) => {}
                Err(error) => unlisted.push(format!("{}: {error}", path.display())),
            }
        }
        if files.len() == found_before {
            let reason = "it holds no .json, .jsonl, .ndjson, .csv or .tsv file, plain or gzipped";
            unlisted.push(format!("{}: {reason}", path.display()));
        }
    }
    ImportSource::Files { files, unlisted }
}

fn is_export(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz")
        .rsplit_once('.')
        .is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}
