//! Runs the source checks on a Python buffer, or on a notebook's cells as one program.

use std::ops::Range;
use std::sync::Arc;

use super::Workspace;
use super::annotation::Annotation;
use super::buffer::BufferKind;
use crate::base::position::{Position, Span};
use crate::base::text::{Text, TextRange};
use crate::lint::{self, Pitfall};
use crate::python::cells::Cells;
use crate::workspace::diagnostic::{FileEdit, Place};
use crate::workspace::{Engine, FileKey, Fix};

/// A larger program is generated or data, and parsing it at each keystroke would hold up everything else.
pub(super) const MAX_PROGRAM_BYTES: usize = 2 << 20;

/// Buffers joined into one source.
struct Joined {
    cells: Cells,
    buffers: Vec<(FileKey, Arc<Text>)>,
}

impl Workspace {
    pub(super) fn check(&mut self, file: &FileKey) {
        let joined = self.joined_with_its_notebook(file);
        if joined.cells.source().len() > MAX_PROGRAM_BYTES {
            let limit = MAX_PROGRAM_BYTES >> 20;
            return self
                .notices
                .add(format!("{}: Python source of more than {limit} MiB is not checked", file.name()));
        }
        for (file, _) in &joined.buffers {
            if let Some(buffer) = self.buffers.get_mut(file) {
                buffer.annotations.clear();
                buffer.is_stale = false;
            }
        }
        for pitfall in lint::check(joined.cells.source()) {
            if let Some((file, annotation)) = joined.annotate(pitfall, &self.config.engine)
                && let Some(buffer) = self.buffers.get_mut(file)
            {
                buffer.annotations.push(annotation);
            }
        }
    }

    fn joined_with_its_notebook(&self, file: &FileKey) -> Joined {
        let notebook = self.sources.notebooks.values().find(|cells| cells.contains(file));
        let mut joined = Joined { cells: Cells::default(), buffers: Vec::new() };
        for file in notebook.map_or(std::slice::from_ref(file), Vec::as_slice) {
            let Some(buffer) = self.buffers.get(file) else { continue };
            if buffer.kind == BufferKind::Python {
                let code = if lint::is_python_cell(buffer.text.as_str()) { buffer.text.as_str() } else { "" };
                joined.cells.push(Some(joined.buffers.len()), code);
                joined.buffers.push((file.clone(), buffer.text.clone()));
            }
        }
        joined
    }
}

impl Joined {
    fn annotate(&self, pitfall: Pitfall, engine: &Engine) -> Option<(&FileKey, Annotation)> {
        let (file, text, range) = self.place(&pitfall.range)?;
        let start = Position::START;
        let place = Place::new(&file.name(), Span { start, end: start });
        let mut diagnostic = engine.diagnostic_of_card(pitfall.card, &pitfall.message, place)?;
        diagnostic.fixes.extend(pitfall.fix.and_then(|fix| self.fix(fix)));
        let silencer = Some(silencer(pitfall.card, file, text, range));
        Some((file, Annotation { silencer, ..Annotation::on_source(Arc::new(diagnostic), range) }))
    }

    fn fix(&self, fix: lint::Fix) -> Option<Fix> {
        let mut edits = Vec::new();
        for edit in fix.edits {
            let (file, _, range) = self.place(&edit.range)?;
            edits.push(FileEdit { file: file.clone(), range, text: edit.text });
        }
        Some(Fix { title: fix.title, edits, is_safe: true })
    }

    /// The removal of a cell's last line takes the break after it, which belongs to no cell.
    fn place(&self, range: &Range<usize>) -> Option<(&FileKey, &Text, TextRange)> {
        let cell = self.cells.at(range.start);
        if range.end > cell.range.end + 1 {
            return None;
        }
        let (file, text) = &self.buffers[cell.number?];
        Some((file, text, text.range(range.start - cell.range.start..range.end - cell.range.start)))
    }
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
