//! Which files are to be followed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::{GlobBuilder, GlobMatcher};

use crate::host::files;
use crate::host::settings::Settings;

#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// Searched for files that are named like logs.
    pub(super) folders: Vec<PathBuf>,
    /// Logs whatever their names. They need not exist yet.
    pub(super) files: Vec<PathBuf>,
    /// Each with the folder that it starts in.
    globs: Vec<(PathBuf, GlobMatcher)>,
    ignored: Vec<GlobMatcher>,
    pub(super) max_age: Duration,
}

impl Scope {
    /// Each of `paths` is an absolute file, folder or glob. A bad glob adds a line to `problems`.
    pub(crate) fn new(paths: &[PathBuf], settings: &Settings, problems: &mut Vec<String>) -> Self {
        let mut compile = |pattern: &str| {
            let glob = GlobBuilder::new(pattern).literal_separator(true).build();
            glob.map(|glob| glob.compile_matcher()).map_err(|error| problems.push(error.to_string())).ok()
        };
        let mut scope = Self {
            ignored: settings.ignore.iter().filter_map(|glob| compile(glob.trim_end_matches('/'))).collect(),
            max_age: Duration::try_from_secs_f64(settings.max_log_age_hours.max(0.0) * 3600.0)
                .unwrap_or(Duration::MAX),
            ..Self::default()
        };
        for path in paths {
            let is_pattern =
                |path: &&Path| path.to_string_lossy().contains(['*', '?', '[', '{']) && !path.exists();
            match path.ancestors().take_while(is_pattern).last().and_then(Path::parent) {
                Some(start) => {
                    let pattern =
                        path.strip_prefix(start).unwrap_or(path).to_string_lossy().replace('\\', "/");
                    scope.globs.extend(compile(&pattern).map(|glob| (start.to_owned(), glob)));
                }
                None => {
                    // What does not exist yet may turn out to be either.
                    scope.folders.extend(Some(path.clone()).filter(|path| !path.is_file()));
                    scope.files.extend(Some(path.clone()).filter(|path| !path.is_dir()));
                }
            }
        }
        scope
    }

    /// Whether it was asked for by name or by glob.
    pub(crate) fn names(&self, file: &Path) -> bool {
        let matches = |(start, glob): &(PathBuf, GlobMatcher)| {
            file.strip_prefix(start).is_ok_and(|rest| glob.is_match(rest))
        };
        self.files.iter().any(|named| named == file) || self.globs.iter().any(matches)
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain(self.globs.iter().map(|(start, _)| start))
    }

    pub(super) fn is_a_root(&self, folder: &Path) -> bool {
        self.roots().any(|root| root == folder)
    }

    pub(super) fn takes_log(&self, file: &Path) -> bool {
        let is_archive = file.extension().is_some_and(|extension| extension == "gz");
        let is_found = files::is_named_like_a_log(file) && !is_archive && self.is_in_a_folder(file);
        (is_found || self.names(file)) && !self.ignores(file)
    }

    /// Whether it is a log, and no folder on the way to it is ignored.
    pub(super) fn reaches(&self, file: &Path) -> bool {
        let mut way =
            file.ancestors().skip(1).take_while(|above| !self.roots().any(|root| root.starts_with(above)));
        self.takes_log(file) && !way.any(|folder| self.ignores(folder))
    }

    pub(super) fn enters(&self, folder: &Path) -> bool {
        let is_in_reach = |(start, glob): &(PathBuf, GlobMatcher)| {
            let pattern = glob.glob().glob();
            let is_shallow = |rest: &Path| rest.components().count() <= pattern.matches('/').count();
            folder.strip_prefix(start).is_ok_and(|rest| pattern.contains("**") || is_shallow(rest))
        };
        (self.is_in_a_folder(folder) || self.globs.iter().any(is_in_reach)) && !self.ignores(folder)
    }

    fn is_in_a_folder(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| path.starts_with(folder))
    }

    /// A glob may fit the name, the whole path, or the path below any folder that is searched.
    fn ignores(&self, path: &Path) -> bool {
        self.ignored.iter().any(|glob| {
            let below_roots = self.roots().filter_map(|root| path.strip_prefix(root).ok());
            below_roots.chain([path]).chain(path.file_name().map(Path::new)).any(|form| glob.is_match(form))
        })
    }
}
