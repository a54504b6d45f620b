//! Applies the safe fixes to the files that were named, or shows what they would change.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::command::{Check, Target, cells_of, is_notebook};
use crate::host::text_file::TextFile;
use crate::python::cells::Cells;
use crate::python::edit::Fix;
use crate::python::notebook::Notebook;
use crate::python::syntax::FileId;

/// Fixes that touch each other wait for a later round. What is left after the last is reported.
const MAX_ROUNDS: usize = 20;

#[derive(Serialize)]
pub(crate) struct Diff {
    pub(crate) path: String,
    /// In the unified format.
    pub(crate) diff: String,
}

/// A file that has been fixed in memory.
struct Change {
    original: Cells,
    fix_count: usize,
}

impl Check<'_> {
    pub fn write_fixes(&mut self) {
        for (file, change) in self.fix_in_memory() {
            let target = &self.targets[&file];
            let name = target.name.display();
            let written =
                rewritten(target, &change).and_then(|(stored, text)| stored.replace(&target.name, &text));
            match written.with_context(|| format!("cannot fix {name}")) {
                Ok(()) => self.outcome.diagnosis.notices.push(format!("{name}: fixed {}", change.fix_count)),
                Err(error) => {
                    self.outcome.errors.push(error);
                    self.set_cells(file, change.original);
                    self.find_pitfalls(&[file]);
                }
            }
        }
    }

    /// Leaves each file with the pitfalls that it has on disk.
    pub fn describe_fixes(&mut self) {
        let changes = self.fix_in_memory();
        let files: Vec<_> = changes.keys().copied().collect();
        for (file, change) in changes {
            let target = &self.targets[&file];
            let path = target.name.display().to_string();
            match rewritten(target, &change).with_context(|| format!("cannot fix {path}")) {
                Ok((stored, text)) => {
                    let lines = similar::TextDiff::from_lines(&stored.text, &text);
                    let diff = lines.unified_diff().header(&path, &path).to_string();
                    self.outcome.diffs.push(Diff { path, diff });
                }
                Err(error) => self.outcome.errors.push(error),
            }
            self.set_cells(file, change.original);
        }
        self.find_pitfalls(&files);
    }

    fn fix_in_memory(&mut self) -> BTreeMap<FileId, Change> {
        let mut changes: BTreeMap<FileId, Change> = BTreeMap::new();
        for _ in 0..MAX_ROUNDS {
            let fixed = self.next_round();
            if fixed.is_empty() {
                break;
            }
            for (file, cells, count) in fixed {
                let original = || Change { original: self.targets[&file].cells.clone(), fix_count: 0 };
                changes.entry(file).or_insert_with(original).fix_count += count;
                self.set_cells(file, cells);
            }
            let may_differ = |(file, target): &(&FileId, &Target)| {
                changes.contains_key(file) || !target.pitfalls.is_empty()
            };
            let files: Vec<_> = self.targets.iter().filter(may_differ).map(|(file, _)| *file).collect();
            self.find_pitfalls(&files);
        }
        changes
    }

    /// Each file that has safe fixes, with its code after them and their number.
    fn next_round(&self) -> Vec<(FileId, Cells, usize)> {
        let mut by_file: BTreeMap<FileId, Vec<&Fix>> = BTreeMap::new();
        for fix in self.targets.values().flat_map(|it| &it.pitfalls).filter_map(|it| self.safe_fix(it)) {
            by_file.entry(fix.file()).or_default().push(fix);
        }
        let apply = |(file, fixes)| {
            let (cells, count) = self.targets[&file].cells.with_fixes(fixes)?;
            Some((file, cells, count))
        };
        by_file.into_iter().filter_map(apply).collect()
    }

    fn set_cells(&mut self, file: FileId, cells: Cells) {
        let path = self.project.path(file).to_owned();
        self.project.put(&path, cells.source());
        if let Some(target) = self.targets.get_mut(&file) {
            target.cells = cells;
        }
    }
}

/// The file as it is on disk, and its text with the fixes.
fn rewritten(target: &Target, change: &Change) -> Result<(TextFile, String)> {
    // A pipe cannot be read twice.
    ensure!(target.name.is_file(), "it is not a regular file");
    let stored = TextFile::read(&target.name)?;
    let is_unchanged = cells_of(&target.name, &stored.text)?.source() == change.original.source();
    ensure!(is_unchanged, "it changed while it was being checked");
    let text = if is_notebook(&target.name) {
        Notebook::parse(&stored.text)?.with(&target.cells)?
    } else {
        target.cells.source().to_owned()
    };
    Ok((stored, text))
}
