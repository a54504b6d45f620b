//! A notebook's code cells joined into one source, so that a name from one cell is known in the next.
//! A script is a single cell.

use std::ops::Range;

use super::edit::{self, Edit, Fix};
use super::{count_errors, ipython};

#[derive(Clone, Default)]
pub(crate) struct Cells {
    source: String,
    cells: Vec<Cell>,
}

#[derive(Clone)]
pub(crate) struct Cell {
    /// From 1, among all the notebook's cells; `None` in a script.
    pub number: Option<usize>,
    range: Range<usize>,
}

impl Cells {
    pub fn script(text: &str) -> Self {
        Self { source: text.to_owned(), cells: vec![Cell { number: None, range: 0..text.len() }] }
    }

    /// Adds a code cell, unless it is in another language, as one that starts with `%%bash` is.
    pub fn push(&mut self, number: usize, text: &str) {
        if ipython::is_python_cell(text) {
            self.push_python(Some(number), text);
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn iter(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter()
    }

    pub fn text(&self, cell: &Cell) -> &str {
        &self.source[cell.range.clone()]
    }

    /// The cell in which a range of the source starts, and the part of the cell's text that it covers.
    pub fn locate(&self, range: &Range<usize>) -> Option<(&Cell, Range<usize>)> {
        let cell = self.cells.get(self.cells.partition_point(|cell| cell.range.end < range.start))?;
        let Range { start, end } = cell.range;
        Some((cell, range.start - start..range.end.min(end) - start))
    }

    /// Whether each of its edits lies within a cell.
    pub fn can_take(&self, fix: &Fix) -> bool {
        fix.edits
            .iter()
            .all(|edit| self.locate(&edit.range).is_some_and(|(_, own)| own.len() == edit.range.len()))
    }

    /// The cells after as many of the fixes as can be made at once, and how many those are. A fix is left
    /// out if it touches another, or if the code would parse worse for it.
    pub fn with_fixes(&self, mut fixes: Vec<&Fix>) -> Option<(Self, usize)> {
        fixes.retain(|fix| self.can_take(fix));
        fixes.sort_by_key(|fix| fix.span().start);
        fixes.dedup_by(|next, kept| next.span().start <= kept.span().end);
        if fixes.is_empty() {
            return None;
        }
        let errors = count_errors(&self.source);
        let parses = |fixes: &[&Fix]| count_errors(&self.edited(fixes).source) <= errors;
        if !parses(&fixes) {
            let mut sound = Vec::new();
            for fix in fixes {
                sound.push(fix);
                if !parses(&sound) {
                    sound.pop();
                }
            }
            fixes = sound;
        }
        (!fixes.is_empty()).then(|| (self.edited(&fixes), fixes.len()))
    }

    fn edited(&self, fixes: &[&Fix]) -> Self {
        let mut edited = Self::default();
        for cell in &self.cells {
            let Range { start, end } = cell.range;
            let edits = fixes.iter().flat_map(|fix| &fix.edits);
            let own = edits.filter(|edit| (start..=end).contains(&edit.range.start));
            let shift = |edit: &Edit| Edit {
                range: edit.range.start - start..edit.range.end - start,
                ..edit.clone()
            };
            edited
                .push_python(cell.number, &edit::apply(self.text(cell), &own.map(shift).collect::<Vec<_>>()));
        }
        edited
    }

    fn push_python(&mut self, number: Option<usize>, text: &str) {
        if !self.cells.is_empty() {
            self.source.push('\n');
        }
        self.cells.push(Cell { number, range: self.source.len()..self.source.len() + text.len() });
        self.source.push_str(text);
    }
}
