//! Checks the files and folders that were named.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;

use super::fixing::Diff;
use super::surroundings;
use crate::base::position::{Position, Span};
use crate::base::text::{LineEnds, Text};
use crate::host::text_file::TextFile;
use crate::host::walk;
use crate::lint::{self, Pitfall};
use crate::python::cells::Cells;
use crate::python::edit::{Fix, Safety};
use crate::python::notebook::Notebook;
use crate::python::program::Program;
use crate::python::project::Project;
use crate::python::syntax::{self, FileId};
use crate::workspace::diagnostic::{Diagnosis, Diagnostic, FileKey, Place, Related, Site};
use crate::workspace::{Engine, STANDARD_INPUT};

/// Files that follow each other import much the same, so they share what is learnt of the project.
const FILES_PER_PROGRAM: usize = 64;
/// After this many files, their trees are freed.
const FILES_PER_BATCH: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CheckAction {
    Report,
    /// Applies the safe fixes, and reports what is left.
    Fix,
    /// Says what `Fix` would change.
    Diff,
}

#[derive(Default)]
pub(crate) struct CheckOutcome {
    pub(crate) diagnosis: Diagnosis,
    /// Why each file that could not be read or fixed could not.
    pub(crate) errors: Vec<anyhow::Error>,
    /// How many of the diagnostics have a safe fix.
    pub(crate) fixable: usize,
    pub(crate) diffs: Vec<Diff>,
}

/// One run of the command.
pub(super) struct Check<'a> {
    pub engine: &'a Engine,
    pub project: Project,
    /// The project also holds their surroundings, which are neither reported on nor changed.
    pub targets: BTreeMap<FileId, Target>,
    pub outcome: CheckOutcome,
}

pub(super) struct Target {
    /// Its path as the user gave it.
    pub name: PathBuf,
    pub cells: Cells,
    pub pitfalls: Vec<Pitfall>,
    /// The byte at which it first fails to parse.
    first_error: Option<usize>,
}

/// `-` among the paths stands for standard input.
pub(crate) fn check(engine: &Engine, paths: &[PathBuf], action: CheckAction) -> Result<CheckOutcome> {
    if action != CheckAction::Report && paths.iter().any(|path| path == Path::new(STANDARD_INPUT)) {
        let flag = if action == CheckAction::Fix { "--fix" } else { "--diff" };
        return Err(anyhow!("{flag} cannot change standard input; name the file"));
    }
    let mut check = Check {
        engine,
        project: Project::default(),
        targets: BTreeMap::new(),
        outcome: CheckOutcome::default(),
    };
    for path in paths {
        check.add_path(path);
    }
    check.read_surroundings(paths);
    check.find_pitfalls(&check.targets.keys().copied().collect::<Vec<_>>());
    match action {
        CheckAction::Report => {}
        CheckAction::Fix => check.write_fixes(),
        CheckAction::Diff => check.describe_fixes(),
    }
    Ok(check.report())
}

impl Check<'_> {
    pub fn find_pitfalls(&mut self, files: &[FileId]) {
        // Where no thread can be started, this one does all the work.
        let pool =
            (files.len() > FILES_PER_PROGRAM).then(|| rayon::ThreadPoolBuilder::new().build().ok()).flatten();
        for (index, batch) in files.chunks(FILES_PER_BATCH).enumerate() {
            if index > 0 {
                self.project.forget_trees();
            }
            let check_all = |files| check_together(&self.project, files);
            let results: Vec<_> = match &pool {
                Some(pool) => {
                    pool.install(|| batch.par_chunks(FILES_PER_PROGRAM).flat_map_iter(check_all).collect())
                }
                None => check_all(batch),
            };
            for (file, (pitfalls, first_error)) in batch.iter().zip(results) {
                if let Some(target) = self.targets.get_mut(file) {
                    target.pitfalls = pitfalls;
                    target.first_error = first_error;
                }
            }
        }
    }

    /// The fix that `--fix` would make for this pitfall.
    pub fn safe_fix<'p>(&self, pitfall: &'p Pitfall) -> Option<&'p Fix> {
        let fix = pitfall.fix.as_ref().filter(|fix| fix.safety == Safety::Safe)?;
        let is_muted = self.engine.settings.mute.iter().any(|id| id == pitfall.card);
        (!is_muted && self.targets.get(&fix.file())?.cells.can_take(fix)).then_some(fix)
    }

    fn add_path(&mut self, path: &Path) {
        let mut files = vec![Ok(path.to_owned())];
        if path.is_dir() {
            let is_python = |file: &PathBuf| ["py", "pyw", "ipynb"].iter().any(|it| has_extension(file, it));
            files = walk::original_files(path).filter(|file| file.as_ref().map_or(true, is_python)).collect();
        }
        if files.is_empty() {
            self.outcome
                .diagnosis
                .notices
                .push(format!("{}: no Python file or notebook here", path.display()));
        }
        for file in files {
            if let Err(error) = file.map_err(Into::into).and_then(|file| self.add_file(file)) {
                self.outcome.errors.push(error);
            }
        }
    }

    fn add_file(&mut self, name: PathBuf) -> Result<()> {
        let read = if name == Path::new(STANDARD_INPUT) {
            TextFile::from_reader(io::stdin().lock())
        } else {
            TextFile::read(&name)
        };
        let text = read.with_context(|| format!("cannot read {}", name.display()))?.text;
        let cells =
            cells_of(&name, &text).with_context(|| format!("cannot read the notebook {}", name.display()))?;
        let file = self.project.put(&real_path(&name), cells.source());
        self.targets.entry(file).or_insert(Target { name, cells, pitfalls: Vec::new(), first_error: None });
        Ok(())
    }

    fn read_surroundings(&mut self, paths: &[PathBuf]) {
        if !self.targets.values().any(|target| lint::may_use_pytorch(target.cells.source())) {
            return;
        }
        let mut roots = BTreeSet::new();
        for path in paths.iter().map(|path| real_path(path)) {
            let folder = if path.is_file() { path.parent().unwrap_or(&path) } else { &path };
            if folder.is_dir() {
                roots.insert(surroundings::root_above(folder).to_owned());
            }
        }
        for path in roots.iter().flat_map(|root| surroundings::python_files(root)) {
            if self.project.find(&path).is_none()
                && let Some(source) = surroundings::read(&path)
            {
                self.project.put(&path, &source);
            }
        }
    }

    fn report(mut self) -> CheckOutcome {
        for (file, target) in &self.targets {
            let has_lines =
                !target.pitfalls.is_empty() && !is_notebook(&target.name) && target.name.is_file();
            let text =
                has_lines.then(|| Arc::new(Text::new(target.cells.source().to_owned(), LineEnds::Feed)));
            for pitfall in &target.pitfalls {
                let Some(mut diagnostic) = self.diagnostic(pitfall) else { continue };
                diagnostic.site = text.clone().map(|text| Site {
                    file: FileKey::Path(self.project.path(*file).to_owned()),
                    line: text.line_at(pitfall.place.range.start),
                    text,
                });
                self.outcome.diagnosis.diagnostics.push(diagnostic);
                self.outcome.fixable += usize::from(self.safe_fix(pitfall).is_some());
            }
            if let Some((cell, range)) = target.first_error.and_then(|at| target.cells.locate(&(at..at))) {
                let line = span(target.cells.text(cell), range).start.line.0;
                let cell = cell.number.map(|number| format!("cell {number}:")).unwrap_or_default();
                let place = format!("{}:{cell}{line}", target.name.display());
                let notice = format!("{place}: cannot parse this, so the code around it was not checked");
                self.outcome.diagnosis.notices.push(notice);
            }
        }
        self.outcome
    }

    fn diagnostic(&self, pitfall: &Pitfall) -> Option<Diagnostic> {
        let mut diagnostic =
            self.engine.diagnostic_of_card(pitfall.card, &pitfall.message, self.place(&pitfall.place)?)?;
        for (other_end, message) in &pitfall.related {
            let Place { name, span, cell, .. } = self.place(other_end)?;
            let message = cell.map_or(message.clone(), |cell| format!("{message} (cell {cell})"));
            diagnostic.related.push(Related { name, span, message });
        }
        Some(diagnostic)
    }

    fn place(&self, syntax::Place { file, range }: &syntax::Place) -> Option<Place> {
        let Some(target) = self.targets.get(file) else {
            let path = self.project.path(*file);
            let name = path.strip_prefix(real_path(Path::new("."))).unwrap_or(path).display().to_string();
            return Some(Place::new(&name, span(self.project.source(*file), range.clone())));
        };
        let (cell, range) = target.cells.locate(range)?;
        let place = Place::new(&target.name.display().to_string(), span(target.cells.text(cell), range));
        Some(Place { cell: cell.number, ..place })
    }
}

/// Each file's pitfalls, and the byte at which it first fails to parse.
fn check_together(project: &Project, files: &[FileId]) -> Vec<(Vec<Pitfall>, Option<usize>)> {
    let mut program = Program::new(project, files[0]);
    let check_one = |file: &FileId| {
        program.turn_to(*file);
        if !lint::applies_to(&program) {
            return (Vec::new(), None);
        }
        (lint::check(&program), project.tree(*file).errors.first().map(|error| error.start))
    };
    files.iter().map(check_one).collect()
}

pub(super) fn cells_of(path: &Path, text: &str) -> Result<Cells> {
    Ok(if is_notebook(path) { Notebook::parse(text)?.cells() } else { Cells::script(text) })
}

pub(super) fn is_notebook(path: &Path) -> bool {
    has_extension(path, "ipynb")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Python looks for a script's imports beside the file that a link leads to.
fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn span(text: &str, range: std::ops::Range<usize>) -> Span {
    let start = Position::START.advanced(text.as_bytes(), range.start);
    Span { start, end: start.advanced(&text.as_bytes()[range.start..], range.len()) }
}
