//! Reads the notes that the probe of `run --inspect` prints. Its findings are ordinary warnings.
//!
//! `server/probe/torchmedic_probe` writes these lines.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::line::Line;
use super::{label, parse};
use crate::base::pattern::pattern;
use crate::base::position::LineNumber;

pub(super) const NOTE_MARKER: &str = "torchmedic inspect: ";
/// The newest are kept: enough for a crash on each of 400 ranks, or a hang on 4,000.
const MAX_NOTES: usize = 4096;
/// The probe writes no longer line.
const MAX_NOTE_BYTES: usize = 2400;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ProbeNotes(VecDeque<Arc<Note>>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Note {
    pub(crate) line: LineNumber,
    pub(crate) rank: Option<u32>,
    pub(crate) content: NoteContent,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum NoteContent {
    /// Heads the notes about one exception.
    Raised(Option<CodePlace>),
    Module {
        path: String,
        layer: String,
    },
    Tensor(TensorRole, SeenTensor),
    Memory(MemoryUse),
    Stalled(Standpoint),
    /// Another rank has stalled, and this one has not.
    Running(Standpoint),
    Resumed,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CodePlace {
    pub(crate) path: String,
    pub(crate) line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Standpoint {
    pub(crate) place: CodePlace,
    /// PyTorch's function, such as `all_reduce`.
    pub(crate) activity: Option<String>,
    /// The line of the library that called it for the user.
    pub(crate) caller: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TensorRole {
    Input,
    Parameter,
    OnUsersLine,
    /// On the innermost line, which is a library's.
    Operand,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SeenTensor {
    pub(crate) name: String,
    pub(crate) dtype: String,
    /// Such as `[8, 3]`.
    pub(crate) shape: String,
    pub(crate) device: String,
    pub(crate) lowest: Option<String>,
    pub(crate) highest: Option<String>,
}

/// Sizes as printed, such as `1.50 GiB`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MemoryUse {
    pub(crate) device: String,
    pub(crate) weights: String,
    pub(crate) gradients: String,
    pub(crate) optimizer: String,
    pub(crate) rest: Option<String>,
}

impl ProbeNotes {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Note> + Clone {
        self.0.iter().map(Arc::as_ref)
    }

    pub(super) fn read(&mut self, excerpt: &Excerpt) {
        let has = |text: &str| memchr::memmem::find(excerpt.text, text.as_bytes()).is_some();
        if !has(NOTE_MARKER) && !has("TorchmedicWarning") {
            return;
        }
        for note in parse::clean(excerpt).iter().filter_map(note) {
            if self.0.len() == MAX_NOTES {
                self.0.pop_front();
            }
            self.0.push_back(Arc::new(note));
        }
    }
}

/// A note is not the program's output: it continues no message, and is no sign that the program went on.
pub(super) fn is_note(line: &Line) -> bool {
    line.text.contains(NOTE_MARKER)
}

fn note(line: &Line) -> Option<Note> {
    if line.text.len() > MAX_NOTE_BYTES {
        return None;
    }
    let (prefix, content) = match line.text.split_once(NOTE_MARKER) {
        Some((prefix, text)) => (prefix, content(text.trim_end())?),
        None => stall(line.text.trim_end())?,
    };
    Some(Note { line: line.first.start.line, rank: label::rank(prefix), content })
}

fn content(text: &str) -> Option<NoteContent> {
    let (word, rest) = text.split_once(' ')?;
    match word {
        "module" => {
            let (path, layer) = rest.split_once(" is ")?;
            Some(NoteContent::Module {
                path: path.to_owned(),
                layer: layer.trim_end_matches("()").to_owned(),
            })
        }
        "input" => Some(NoteContent::Tensor(TensorRole::Input, tensor(rest)?)),
        "parameter" => Some(NoteContent::Tensor(TensorRole::Parameter, tensor(rest)?)),
        "tensor" => Some(NoteContent::Tensor(TensorRole::OnUsersLine, tensor(rest)?)),
        "operand" => Some(NoteContent::Tensor(TensorRole::Operand, tensor(rest)?)),
        "memory" => Some(NoteContent::Memory(memory(rest)?)),
        "progress" => (rest == "resumed").then_some(NoteContent::Resumed),
        "still" => {
            let parts = pattern!(r"^running at (.+?:\d+)((?:[ ,].*)?)$").captures(rest)?;
            Some(NoteContent::Running(standpoint(&parts[1], &parts[2])?))
        }
        _exception => {
            let place = rest.strip_prefix("raised")?.strip_prefix(" at ");
            Some(NoteContent::Raised(place.and_then(code_place)))
        }
    }
}

/// The warning of a hang, with what stands before it on its line.
fn stall(text: &str) -> Option<(&str, NoteContent)> {
    let (before, rest) = text.split_once(": TorchmedicWarning: no progress for ")?;
    let (_seconds, details) = rest.split_once(" s")?;
    let (prefix, place) = before.split_at(label::length(before));
    Some((prefix, NoteContent::Stalled(standpoint(place.trim_start(), details)?)))
}

fn standpoint(place: &str, details: &str) -> Option<Standpoint> {
    let parts = pattern!(r"^(?: in (\w+))?(?:, called from (\S+))?").captures(details)?;
    Some(Standpoint { place: code_place(place)?, activity: group(&parts, 1), caller: group(&parts, 2) })
}

fn code_place(text: &str) -> Option<CodePlace> {
    let (path, line) = text.rsplit_once(':')?;
    Some(CodePlace { path: path.to_owned(), line: line.parse().ok()? })
}

fn tensor(text: &str) -> Option<SeenTensor> {
    let form = pattern!(r"^(.+) is (\w+)(\[.*\]) on ([\w:]+)(?:, from (\S+) to (\S+))?$");
    let parts = form.captures(text)?;
    Some(SeenTensor {
        name: group(&parts, 1)?,
        dtype: group(&parts, 2)?,
        shape: group(&parts, 3)?,
        device: group(&parts, 4)?,
        lowest: group(&parts, 5),
        highest: group(&parts, 6),
    })
}

fn memory(text: &str) -> Option<MemoryUse> {
    let form = pattern!(concat!(
        r"^on ([\w:]+) holds ([\d.]+ \w+) of weights, ([\d.]+ \w+) of gradients, ",
        r"([\d.]+ \w+) of optimizer state(?: and ([\d.]+ \w+) of the rest)?$",
    ));
    let parts = form.captures(text)?;
    Some(MemoryUse {
        device: group(&parts, 1)?,
        weights: group(&parts, 2)?,
        gradients: group(&parts, 3)?,
        optimizer: group(&parts, 4)?,
        rest: group(&parts, 5),
    })
}

fn group(parts: &regex::Captures, index: usize) -> Option<String> {
    Some(parts.get(index)?.as_str().to_owned())
}
