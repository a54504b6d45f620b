//! A Python program to its pitfalls, and a crash in it to its [repair](repairs).
//!
//! A *pitfall* is a mistake that raises no error, and each kind has a card. A *rule* is the code that looks for
//! one kind, or a few that are alike; each is a file of `rules`. To *check* a file is to run every rule on it.
//! The files beside `rules` know PyTorch's vocabulary. Where the code leaves room for doubt, a rule stays silent.

#[cfg(test)]
mod across_files;
mod class_members;
mod clearing;
mod flags;
mod keyword_options;
mod losses;
mod mode_layers;
mod models;
mod modes;
mod output;
mod picked_classes;
mod repairs;
mod rules;
mod silence;
#[cfg(test)]
mod tests;
mod torch;
mod validations;

pub(crate) use repairs::{Crash, repairer};
use silence::Silence;

use crate::python::edit::{Edit, Fix, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Node, Place};

/// A file that imports one of these is PyTorch code.
const PACKAGES: &[&str] = &["torch", "accelerate", "lightning", "pytorch_lightning"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pitfall {
    pub card: &'static str,
    pub place: Place,
    /// One line.
    pub message: String,
    /// The other ends of the mistake, which may be in other files, each with a line that says what it is.
    pub related: Vec<(Place, String)>,
    pub fix: Option<Fix>,
}

/// The pitfalls of the program's file, in source order.
pub(crate) fn check(program: &Program) -> Vec<Pitfall> {
    if !applies_to(program) {
        return Vec::new();
    }
    let file = program.file();
    let silence = Silence::read(program.project.tree(file));
    let mut pitfalls: Vec<_> = rules::ALL.iter().flat_map(|rule| rule(program)).collect();
    pitfalls.retain(|pitfall| {
        let is_here = pitfall.place.file == file;
        is_here && !program.is_unfinished(file, pitfall.place.range.start) && !silence.covers(pitfall)
    });
    pitfalls.sort_by_key(|pitfall| (pitfall.place.range.start, pitfall.card));
    pitfalls.dedup_by_key(|pitfall| (pitfall.place.range.start, pitfall.card));
    pitfalls
}

/// Other files are not even parsed.
pub(crate) fn may_use_pytorch(source: &str) -> bool {
    let words = PACKAGES.iter().chain(&[".backward("]);
    words.into_iter().any(|word| memchr::memmem::find(source.as_bytes(), word.as_bytes()).is_some())
}

/// Whether the file is PyTorch code. A training loop that is handed everything needs no import of its own.
pub(crate) fn applies_to(program: &Program) -> bool {
    let (project, file) = (program.project, program.file());
    if !may_use_pytorch(project.source(file)) {
        return false;
    }
    if PACKAGES.iter().any(|package| program.imports(package)) {
        return true;
    }
    let mut neighbours = project.imported_by(file);
    neighbours.extend(program.importers(file));
    project.source(file).contains(".backward(")
        && neighbours.into_iter().any(|other| project.source(other).contains("import torch"))
}

impl Pitfall {
    fn new(card: &'static str, node: Node, message: impl AsRef<str>) -> Self {
        Self {
            card,
            place: node.place(),
            message: one_line(message.as_ref()),
            related: Vec::new(),
            fix: None,
        }
    }

    /// Points to the other end of the mistake, unless that is within this one.
    fn with_related(mut self, node: Node, message: impl AsRef<str>) -> Self {
        if node.file() != self.place.file || !self.place.range.contains(&node.start()) {
            self.related.push((node.place(), one_line(message.as_ref())));
        }
        self
    }

    /// Adds a safe fix, if there is a way to make it.
    fn with_fix(self, title: impl AsRef<str>, edits: Option<Vec<Edit>>) -> Self {
        self.with_rated_fix(title, edits, Safety::Safe)
    }

    fn with_rated_fix(mut self, title: impl AsRef<str>, edits: Option<Vec<Edit>>, safety: Safety) -> Self {
        self.fix = edits.and_then(|edits| Fix::new(title.as_ref(), edits, safety));
        self
    }
}

/// Quoted source may span lines.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
