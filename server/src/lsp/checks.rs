//! Runs the source checks on a Python document, or on a notebook's cells as one program.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use tower_lsp::lsp_types::{self as lsp, TextEdit, Url, WorkspaceEdit};

use super::annotation::Annotation;
use super::document::Document;
use crate::lint::{self, Fix};
use crate::workspace::engine::Engine;

/// A larger program is generated or data, and parsing it at each keystroke would hold up everything else.
pub(super) const MAX_PROGRAM_BYTES: usize = 2 << 20;

/// The annotations of each cell. `None` if the program is too large.
pub(super) fn check(cells: &[&Document], engine: &Engine) -> Option<Vec<Vec<Arc<Annotation>>>> {
    let program = Some(Program::new(cells)).filter(|program| program.source.len() <= MAX_PROGRAM_BYTES)?;
    let mut annotations = vec![Vec::new(); cells.len()];
    for pitfall in lint::check(&program.source) {
        let Some((cell, range)) = program.place(&pitfall.range) else { continue };
        let path = cells[cell].uri.as_str();
        let finding =
            engine.source_finding(path, &program.source, pitfall.card, pitfall.range, &pitfall.message);
        let Some(finding) = finding else { continue };
        let fix = pitfall.fix.and_then(|fix| program.edit(fix));
        annotations[cell]
            .push(Arc::new(Annotation { fix, ..Annotation::on_source(Arc::new(finding), range) }));
    }
    Some(annotations)
}

struct Program<'a> {
    cells: &'a [&'a Document],
    source: String,
    /// Where each cell is in `source`.
    places: Vec<Range<usize>>,
}

impl<'a> Program<'a> {
    fn new(cells: &'a [&'a Document]) -> Self {
        let (mut source, mut places) = (String::new(), Vec::new());
        for cell in cells {
            if !places.is_empty() {
                source.push('\n');
            }
            let start = source.len();
            source.extend(Some(cell.text.as_str()).filter(|text| lint::is_python_cell(text)));
            places.push(start..source.len());
        }
        Self { cells, source, places }
    }

    /// The removal of a cell's last line takes the break after it, which belongs to no cell.
    fn place(&self, range: &Range<usize>) -> Option<(usize, lsp::Range)> {
        let holds = |place: &Range<usize>| {
            (place.start..=place.end).contains(&range.start) && range.end <= place.end + 1
        };
        let cell = self.places.iter().position(holds)?;
        let start = self.places[cell].start;
        Some((cell, self.cells[cell].text.range(range.start - start..range.end - start)))
    }

    fn edit(&self, fix: Fix) -> Option<(String, WorkspaceEdit)> {
        let mut changes: HashMap<Url, Vec<TextEdit>> = HashMap::new();
        for edit in fix.edits {
            let (cell, range) = self.place(&edit.range)?;
            changes.entry(self.cells[cell].uri.clone()).or_default().push(TextEdit::new(range, edit.text));
        }
        Some((fix.title, WorkspaceEdit::new(changes)))
    }
}
