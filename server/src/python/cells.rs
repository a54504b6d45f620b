//! A notebook's code cells joined into one source, so that a name from one cell is known in the next.
//! A script is a single cell.

use std::ops::Range;

use crate::lint::{self, Edit, Fix};

#[derive(Default)]
pub(crate) struct Cells {
    source: String,
    cells: Vec<Cell>,
}

pub(crate) struct Cell {
    /// From 1, among all the notebook's cells; `None` in a script.
    pub number: Option<usize>,
    pub range: Range<usize>,
}

impl Cells {
    pub fn script(text: &str) -> Self {
        let mut cells = Self::default();
        cells.push(None, text);
        cells
    }

    pub fn push(&mut self, number: Option<usize>, text: &str) {
        if !self.cells.is_empty() {
            self.source.push('\n');
        }
        self.cells.push(Cell { number, range: self.source.len()..self.source.len() + text.len() });
        self.source.push_str(text);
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

    /// The cell that holds this byte of the source.
    pub fn at(&self, offset: usize) -> &Cell {
        &self.cells[self.cells.partition_point(|cell| cell.range.end < offset)]
    }

    /// `12`, or `cell 3:12`.
    pub fn describe(&self, offset: usize) -> String {
        let cell = self.at(offset);
        let line = self.source[cell.range.start..offset].matches('\n').count() + 1;
        cell.number.map_or(line.to_string(), |number| format!("cell {number}:{line}"))
    }

    /// The cells after those of the fixes that do not touch each other, and how many those are.
    pub fn with_fixes<'a>(&self, fixes: impl Iterator<Item = &'a Fix>) -> Option<(Self, usize)> {
        let is_in_one_cell = |edit: &Edit| edit.range.end <= self.at(edit.range.start).range.end;
        let mut fixes: Vec<_> = fixes.filter(|fix| fix.edits.iter().all(is_in_one_cell)).collect();
        fixes.sort_by_key(|fix| fix.span().start);
        fixes.dedup_by(|next, kept| next.span().start <= kept.span().end);
        if fixes.is_empty() {
            return None;
        }
        let mut fixed = Self::default();
        for cell in &self.cells {
            let Range { start, end } = cell.range;
            let own =
                fixes.iter().flat_map(|fix| &fix.edits).filter(|it| (start..=end).contains(&it.range.start));
            let shift = |edit: &Edit| Edit {
                range: edit.range.start - start..edit.range.end - start,
                text: edit.text.clone(),
            };
            fixed.push(cell.number, &lint::apply(self.text(cell), &own.map(shift).collect::<Vec<_>>()));
        }
        Some((fixed, fixes.len()))
    }
}
