//! Checks a Python buffer, or a notebook's cells as one program, with the rest of its project.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::Workspace;
use super::annotation::{Annotation, Location};
use super::buffer::BufferKind;
use crate::base::position::{Position, Span};
use crate::base::text::{Text, TextRange};
use crate::lint::{self, Pitfall};
use crate::python::cells::Cells;
use crate::python::edit::{self, Safety};
use crate::python::syntax::FileId;
use crate::workspace::diagnostic::{FileEdit, Place};
use crate::workspace::{FileKey, Fix};

/// A larger program is generated or data, and parsing it at each keystroke would hold up everything else.
pub(super) const MAX_PROGRAM_BYTES: usize = 2 << 20;

/// Buffers joined into one source.
struct Joined {
    /// Its path in the project.
    path: PathBuf,
    /// Numbered by their place in `buffers`.
    cells: Cells,
    buffers: Vec<(FileKey, Arc<Text>)>,
}

impl Workspace {
    pub(super) fn check(&mut self, file: &FileKey) {
        let joined = self.joined_with_its_notebook(file);
        let source = joined.cells.source();
        if source.len() > MAX_PROGRAM_BYTES {
            let limit = MAX_PROGRAM_BYTES >> 20;
            self.stop_checking(file);
            return self
                .notices
                .add(format!("{}: Python source of more than {limit} MiB is not checked", file.name()));
        }
        if let Some(folder) =
            joined.path.parent().filter(|it| it.is_absolute() && lint::may_use_pytorch(source))
        {
            self.project_watcher.include(folder);
        }
        let affected = self.check_cache.put_open(&joined.path, source);
        self.check_again(&affected);
        for (file, _) in &joined.buffers {
            if let Some(buffer) = self.buffers.get_mut(file) {
                buffer.annotations.clear();
                buffer.is_stale = false;
            }
        }
        for pitfall in self.check_cache.check(&joined.path) {
            if let Some((file, annotation)) = self.annotate(&joined, pitfall)
                && let Some(buffer) = self.buffers.get_mut(&file)
            {
                buffer.annotations.push(annotation);
            }
        }
    }

    /// From now on the project holds what is on disk in place of this buffer or notebook.
    pub(super) fn stop_checking(&mut self, file: &FileKey) {
        let affected = self.check_cache.close(&path_in_project(file));
        self.check_again(&affected);
    }

    pub(super) fn take_sources(&mut self, files: Vec<(PathBuf, Option<String>)>) {
        let mut affected = Vec::new();
        for (path, source) in files {
            affected.extend(self.check_cache.put_saved(&path, source));
            affected.sort();
            affected.dedup();
        }
        self.check_again(&affected);
    }

    fn check_again(&mut self, paths: &[PathBuf]) {
        let files: Vec<_> =
            self.buffers.keys().filter(|it| paths.contains(&self.program_path(it))).cloned().collect();
        for file in files {
            self.buffers.entry(file).and_modify(|buffer| buffer.is_stale = true);
        }
    }

    fn notebook_of(&self, file: &FileKey) -> Option<(&FileKey, &Vec<FileKey>)> {
        self.sources.notebooks.iter().find(|(_, cells)| cells.contains(file))
    }

    fn program_path(&self, file: &FileKey) -> PathBuf {
        path_in_project(self.notebook_of(file).map_or(file, |(notebook, _)| notebook))
    }

    fn joined_with_its_notebook(&self, file: &FileKey) -> Joined {
        let mut joined =
            Joined { path: self.program_path(file), cells: Cells::default(), buffers: Vec::new() };
        for file in self.notebook_of(file).map_or(std::slice::from_ref(file), |(_, cells)| cells) {
            if let Some(buffer) = self.buffers.get(file).filter(|buffer| buffer.kind == BufferKind::Python) {
                joined.cells.push(joined.buffers.len(), buffer.text.as_str());
                joined.buffers.push((file.clone(), buffer.text.clone()));
            }
        }
        joined
    }

    fn annotate(&self, joined: &Joined, pitfall: Pitfall) -> Option<(FileKey, Annotation)> {
        let Location { file, range } = self.location(joined, pitfall.place.file, &pitfall.place.range)?;
        let place = Place::new(&file.name(), Span { start: Position::START, end: Position::START });
        let mut diagnostic = self.config.engine.diagnostic_of_card(pitfall.card, &pitfall.message, place)?;
        diagnostic.fixes.extend(pitfall.fix.and_then(|fix| self.placed_fix(joined, fix)));
        let mut annotation = Annotation::on_source(Arc::new(diagnostic), range);
        annotation.silencer = Some(silencer(pitfall.card, &file, &self.buffers.get(&file)?.text, range));
        for (other_end, message) in pitfall.related {
            annotation
                .related
                .extend(self.location(joined, other_end.file, &other_end.range).map(|it| (it, message)));
        }
        Some((file, annotation))
    }

    fn placed_fix(&self, joined: &Joined, fix: edit::Fix) -> Option<Fix> {
        let project = self.check_cache.project();
        let path = project.path(fix.file());
        let mut title = fix.label();
        if path != joined.path {
            title = format!("In {}: {title}", path.file_name()?.display());
        } else if !joined.cells.can_take(&fix) {
            return None;
        }
        let mut edits = Vec::new();
        for edit in fix.edits {
            let Location { file, range } = self.location(joined, edit.file, &edit.range)?;
            edits.push(FileEdit { file, range, text: edit.text });
        }
        Some(Fix { title, edits, is_safe: fix.safety == Safety::Safe })
    }

    fn location(&self, joined: &Joined, file: FileId, range: &Range<usize>) -> Option<Location> {
        let project = self.check_cache.project();
        if project.path(file) == joined.path {
            let (cell, range) = joined.cells.locate(range)?;
            let (file, text) = &joined.buffers[cell.number?];
            return Some(Location { file: file.clone(), range: text.range(range) });
        }
        // An open notebook may call into a file, but has no text of its own to point to.
        let key = FileKey::Path(project.path(file).to_owned());
        if !project.path(file).is_absolute() || self.sources.notebooks.contains_key(&key) {
            return None;
        }
        let text = Text::new(project.source(file).to_owned(), self.line_ends);
        Some(Location { file: key, range: text.range(range.clone()) })
    }
}

/// What has never been saved is in no folder, and so has no neighbours.
fn path_in_project(file: &FileKey) -> PathBuf {
    file.path().map_or_else(|| file.name().replace(['/', '\\'], " ").into(), Into::into)
}

/// A comment on a line of its own, above the statement, since the end of a line may be inside a string.
fn silencer(card: &str, file: &FileKey, text: &Text, pitfall: TextRange) -> Fix {
    let mut index = pitfall.start.line as usize;
    while index > 0 && text.line(index - 1).ends_with('\\') {
        index -= 1;
    }
    let line = text.line(index);
    let indentation = &line[..line.len() - line.trim_start().len()];
    let line_end = if text.as_str().contains("\r\n") { "\r\n" } else { "\n" };
    let start = text.line_start(index);
    let comment = format!("{indentation}# torchmedic: ignore[{card}]{line_end}");
    let edit = FileEdit { file: file.clone(), range: text.range(start..start), text: comment };
    Fix { title: "Silence this check here".to_owned(), edits: vec![edit], is_safe: false }
}
