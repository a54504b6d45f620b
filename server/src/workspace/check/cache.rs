//! A project that stays parsed while its files change, and knows which open files each change bears on.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::lint::{self, Pitfall};
use crate::python::program::{Dependencies, Program};
use crate::python::project::Project;

#[derive(Default)]
pub(in crate::workspace) struct CheckCache {
    project: Project,
    open: HashMap<PathBuf, OpenFile>,
}

#[derive(Default)]
struct OpenFile {
    /// What the project goes back to when the file is closed.
    on_disk: Option<String>,
    /// Of its last check.
    dependencies: Dependencies,
}

impl CheckCache {
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Takes the text of an open file, and gives the other open files that have to be checked again.
    pub fn put_open(&mut self, path: &Path, source: &str) -> Vec<PathBuf> {
        let before = self.project.find(path).map(|file| self.project.source(file));
        if !self.open.contains_key(path) {
            let on_disk = before.map(str::to_owned);
            self.open.insert(path.to_owned(), OpenFile { on_disk, ..OpenFile::default() });
        }
        self.put(path, Some(source))
    }

    /// Takes a file's text on disk, or `None` if it is gone, and gives the open files to check again.
    pub fn put_saved(&mut self, path: &Path, source: Option<String>) -> Vec<PathBuf> {
        match self.open.get_mut(path) {
            Some(open) => {
                open.on_disk = source;
                Vec::new()
            }
            None => self.put(path, source.as_deref()),
        }
    }

    /// Gives the open files to check again.
    pub fn close(&mut self, path: &Path) -> Vec<PathBuf> {
        match self.open.remove(path) {
            Some(closed) => self.put(path, closed.on_disk.as_deref()),
            None => Vec::new(),
        }
    }

    /// The pitfalls of an open file.
    pub fn check(&mut self, path: &Path) -> Vec<Pitfall> {
        let (Some(file), Some(open)) = (self.project.find(path), self.open.get_mut(path)) else {
            return Vec::new();
        };
        let program = Program::new(&self.project, file);
        let pitfalls = lint::check(&program);
        open.dependencies = program.dependencies();
        pitfalls
    }

    fn put(&mut self, path: &Path, source: Option<&str>) -> Vec<PathBuf> {
        let known = self.project.find(path);
        if known.map(|file| self.project.source(file)) == source {
            return Vec::new();
        }
        match source {
            Some(source) => drop(self.project.put(path, source)),
            None => self.project.remove(path),
        }
        let others = self.open.iter().filter(|(other, _)| *other != path);
        // A file that comes or goes can change what any import means.
        let (Some(changed), Some(_)) = (known, source) else {
            return others.map(|(other, _)| other.clone()).collect();
        };
        let imported = self.project.imported_by(changed);
        let affected = others.filter(|(_, open)| open.dependencies.are_affected_by(changed, &imported));
        affected.map(|(other, _)| other.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_passed_on_only_to_the_files_that_it_bears_on() {
        let [train, net, main, other] =
            ["/p/train.py", "/p/net.py", "/p/main.py", "/p/other.py"].map(Path::new);
        let mut cache = CheckCache::default();
        for path in [net, main, other] {
            cache.put_saved(path, Some(String::new()));
        }
        cache.put_open(
            train,
            "import torch, net\ndef run(optimizer):\n net.f().backward()\n optimizer.step()\n",
        );
        assert_eq!(cache.check(train), []);

        assert!(cache.put_saved(other, Some("import net".into())).is_empty());
        assert_eq!(cache.put_open(net, "def f(): ..."), [train]);
        assert_eq!(
            cache.put_open(main, "import train\noptimizer = make()\nwhile True: train.run(optimizer)"),
            [train]
        );
        assert_eq!(cache.check(train).len(), 1);
        assert_eq!(cache.close(main), [train]);
        assert_eq!(cache.check(train), []);
    }
}
