//! A project's Python files, and which of them import which.
//!
//! A file is parsed when something first looks into it, and its tree is kept until its text is replaced.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{FileId, Tree};

const PACKAGE_FILE: &str = "__init__.py";

#[derive(Default)]
pub(crate) struct Project {
    /// By `FileId`. A removed file keeps its place, empty.
    files: Vec<File>,
    by_path: FxHashMap<PathBuf, FileId>,
    /// By the last word of a module's name: the files that are modules of that name.
    namesakes: FxHashMap<String, Vec<FileId>>,
    /// By the last word of a module's name: the files that may import it.
    importers: FxHashMap<String, Vec<FileId>>,
    /// Whether any file's imports have been located since the last file came or went.
    has_located: AtomicBool,
}

#[derive(Default)]
struct File {
    path: PathBuf,
    source: Arc<str>,
    /// The dotted name of each module that it may import.
    imports: Vec<String>,
    tree: OnceLock<Tree>,
    /// The file that each of `imports` is, if the project has it.
    located: OnceLock<Vec<Option<FileId>>>,
    /// The word after each `def`.
    functions: OnceLock<FxHashSet<Box<str>>>,
}

impl Project {
    /// Adds a file, or replaces its text. Its imports are looked for near `path`, which is absolute.
    pub fn put(&mut self, path: &Path, source: &str) -> FileId {
        let file = self.find(path).unwrap_or_else(|| {
            let file = FileId(self.files.len());
            self.forget_locations();
            self.files.push(File { path: path.into(), ..File::default() });
            self.by_path.insert(path.into(), file);
            self.namesakes.entry(module_name(path).into()).or_default().push(file);
            file
        });
        if self.source(file) != source {
            self.replace(file, source);
        }
        file
    }

    pub fn remove(&mut self, path: &Path) {
        if let Some(file) = self.by_path.remove(path) {
            self.replace(file, "");
            self.forget_locations();
            self.namesakes.entry(module_name(path).into()).or_default().retain(|other| *other != file);
        }
    }

    pub fn find(&self, path: &Path) -> Option<FileId> {
        self.by_path.get(path).copied()
    }

    pub fn path(&self, file: FileId) -> &Path {
        &self.files[file.0].path
    }

    pub fn source(&self, file: FileId) -> &str {
        &self.files[file.0].source
    }

    pub fn tree(&self, file: FileId) -> &Tree {
        let stored = &self.files[file.0];
        stored.tree.get_or_init(|| Tree::parse(file, stored.source.clone()))
    }

    /// Frees the memory of the trees. Each is parsed again when it is next needed.
    pub fn forget_trees(&mut self) {
        self.files.iter_mut().for_each(|file| file.tree = OnceLock::new());
    }

    /// The files that this one imports, itself or through a package's `__init__.py`.
    pub fn imported_by(&self, file: FileId) -> Vec<FileId> {
        self.through_packages(file, |from| self.located(from).iter().flatten().copied().collect())
    }

    /// The files that import this one, themselves or through a package's `__init__.py`.
    pub fn importers_of(&self, file: FileId) -> Vec<FileId> {
        self.through_packages(file, |imported| {
            let name = module_name(self.path(imported));
            let imports_it = |from: &FileId| self.located(*from).contains(&Some(imported));
            self.importers.get(name).into_iter().flatten().copied().filter(imports_it).collect()
        })
    }

    pub(super) fn file_count(&self) -> usize {
        self.files.len()
    }

    /// Whether a file may have a function or method of this name, which is known without parsing it.
    pub(super) fn may_define(&self, file: FileId, function: &str) -> bool {
        let stored = &self.files[file.0];
        stored.functions.get_or_init(|| function_names(&stored.source)).contains(function)
    }

    /// The files in the nearest folder of this dotted name, or else all those below the folder of `from`.
    pub(super) fn files_in_package(&self, from: FileId, package: &str) -> Vec<FileId> {
        let relative: PathBuf = package.split('.').collect();
        let below = |folder: &Path| {
            let package = folder.join(&relative);
            let files = (0..self.files.len()).map(FileId);
            files.filter(|file| *file != from && self.path(*file).starts_with(&package)).collect::<Vec<_>>()
        };
        self.path(from).ancestors().skip(1).map(below).find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// The file that `import module` means in `from`.
    pub(super) fn locate(&self, from: FileId, module: &str) -> Option<FileId> {
        match self.files[from.0].imports.iter().position(|imported| imported == module) {
            Some(index) => self.located(from)[index],
            None => self.search(from, module),
        }
    }

    fn located(&self, from: FileId) -> &[Option<FileId>] {
        let stored = &self.files[from.0];
        stored.located.get_or_init(|| {
            self.has_located.store(true, Ordering::Relaxed);
            stored.imports.iter().map(|module| self.search(from, module)).collect()
        })
    }

    fn forget_locations(&mut self) {
        if std::mem::take(self.has_located.get_mut()) {
            self.files.iter_mut().for_each(|file| file.located = OnceLock::new());
        }
    }

    /// Which folders are on Python's path is not known, so each one above `from` is tried, the nearest first.
    fn search(&self, from: FileId, module: &str) -> Option<FileId> {
        let name = module.trim_start_matches('.');
        let namesakes = self.namesakes.get(last_word(name)).map_or(&[][..], Vec::as_slice);
        if namesakes.is_empty() && !name.is_empty() {
            return None;
        }
        let relative: PathBuf = name.split('.').collect();
        let in_folder = |folder: &Path| {
            let path = folder.join(&relative);
            let plain = || self.find(&path.with_extension("py")).filter(|_| !name.is_empty());
            self.find(&path.join(PACKAGE_FILE)).or_else(plain)
        };
        let mut folders = self.path(from).ancestors().skip(1);
        if let Some(levels_up) = (module.len() - name.len()).checked_sub(1) {
            return in_folder(folders.nth(levels_up)?);
        }
        // A package's folder is on the path only when a script in it is run.
        let (packages, others): (Vec<_>, Vec<_>) =
            folders.partition(|folder| self.find(&folder.join(PACKAGE_FILE)).is_some());
        let mut found = others
            .into_iter()
            .chain(packages)
            .filter_map(|it| in_folder(it).or_else(|| in_folder(&it.join("src"))));
        found.find(|file| *file != from).or_else(|| match namesakes {
            // A script that adds to the path may mean a module anywhere in the project.
            [only] if *only != from && !name.contains('.') && self.source(from).contains("sys.path") => {
                Some(*only)
            }
            _ => None,
        })
    }

    fn replace(&mut self, file: FileId, source: &str) {
        let stored = &mut self.files[file.0];
        stored.source = source.into();
        stored.tree = OnceLock::new();
        stored.located = OnceLock::new();
        stored.functions = OnceLock::new();
        let imports = imported_modules(source);
        if imports == stored.imports {
            return;
        }
        for module in &stored.imports {
            if let Some(importers) = self.importers.get_mut(last_word(module)) {
                importers.retain(|importer| *importer != file);
            }
        }
        for module in &imports {
            let importers = self.importers.entry(last_word(module).into()).or_default();
            if importers.last() != Some(&file) {
                importers.push(file);
            }
        }
        stored.imports = imports;
    }

    fn through_packages(&self, start: FileId, neighbours: impl Fn(FileId) -> Vec<FileId>) -> Vec<FileId> {
        let mut found = neighbours(start);
        let mut packages = vec![start];
        let mut next = 0;
        while let Some(file) = found.get(next).copied() {
            if self.path(file).ends_with(PACKAGE_FILE) && !packages.contains(&file) {
                packages.push(file);
                found.extend(neighbours(file));
            }
            next += 1;
        }
        found.retain(|file| *file != start);
        found.sort();
        found.dedup();
        found
    }
}

/// The last word of the name under which a file is imported.
fn module_name(path: &Path) -> &str {
    let name =
        if path.ends_with(PACKAGE_FILE) { path.parent().and_then(Path::file_name) } else { path.file_stem() };
    name.and_then(|name| name.to_str()).unwrap_or_default()
}

fn last_word(module: &str) -> &str {
    module.rsplit('.').next().unwrap_or(module)
}

fn function_names(source: &str) -> FxHashSet<Box<str>> {
    const KEYWORD: &str = "def ";
    let rests = memchr::memmem::find_iter(source.as_bytes(), KEYWORD).map(|at| &source[at + KEYWORD.len()..]);
    let names = rests.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
    names.map(Box::from).collect()
}

/// `a` and `a.b` for `from a import b`. It reads lines instead of parsing, because it is asked of every file
/// and only picks those that are worth parsing.
fn imported_modules(source: &str) -> Vec<String> {
    const KEYWORD: &str = "import ";
    let mut modules = Vec::new();
    for found in memchr::memmem::find_iter(source.as_bytes(), KEYWORD) {
        let head =
            source[super::edit::line_start(source, found)..found].trim_start_matches('\u{feff}').trim();
        let base = match head.strip_prefix("from ") {
            Some(base) => base.trim(),
            None if head.is_empty() => "",
            None => continue,
        };
        if !base.is_empty() {
            modules.push(base.to_owned());
        }
        let rest = source[found + KEYWORD.len()..].trim_start_matches(' ');
        let end = if rest.starts_with('(') { rest.find(')') } else { rest.find(['\n', '\r']) };
        let lines = rest[..end.unwrap_or(rest.len())].trim_start_matches('(').lines();
        let items = lines.filter_map(|line| line.split('#').next()).flat_map(|line| line.split(','));
        let names = items.filter_map(|item| item.split_whitespace().next()).filter(|name| *name != "*");
        modules.extend(names.map(|name| join(base, name)));
    }
    modules
}

/// `a.b`, or `.b` where the module is `.`.
pub(super) fn join(module: &str, name: &str) -> String {
    if module.is_empty() || module.ends_with('.') {
        format!("{module}{name}")
    } else {
        format!("{module}.{name}")
    }
}
