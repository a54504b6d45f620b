//! Gives a failure the module and the tensors that the probe saw at its exception.

use super::file_name;
use crate::base::facts::Origin;
use crate::log::{CodePlace, Entry, Frame, Log, Note, NoteContent, TensorRole};
use crate::triage::Failure;

/// The notes may come before the traceback, as a worker's do, or after those of other ranks.
const FURTHEST_LINES: u64 = 2000;

/// Returns whether the probe saw it.
pub(super) fn add_facts(failure: &mut Failure, log: &Log) -> bool {
    let Some(heading) = heading_for(failure, log) else { return false };
    let same_writer = log.probe_notes.iter().filter(|note| note.rank == heading.rank);
    let after_heading = same_writer.skip_while(|note| !std::ptr::eq(*note, heading)).skip(1);
    let mut tensors = Vec::new();
    for note in after_heading {
        match &note.content {
            NoteContent::Module { path, layer } => {
                failure.facts.set(Origin::Probe, "module", path);
                failure.facts.set(Origin::Probe, "layer", layer);
            }
            NoteContent::Tensor(role, tensor) => tensors.push((*role, tensor)),
            NoteContent::Memory(memory) => failure.facts.set(Origin::Probe, "memory", memory),
            _ => break,
        }
    }
    for (name, wanted) in [
        ("inputs", TensorRole::Input),
        ("parameters", TensorRole::Parameter),
        ("tensors", TensorRole::OnUsersLine),
        ("operands", TensorRole::Operand),
    ] {
        let of_role: Vec<_> =
            tensors.iter().filter(|(role, _)| *role == wanted).map(|(_, seen)| seen).collect();
        if !of_role.is_empty() {
            failure.facts.set(Origin::Probe, name, of_role);
        }
    }
    let with_a_range = tensors.iter().map(|(_, seen)| seen).find(|seen| seen.lowest.is_some());
    failure.facts.set(Origin::Probe, "range", with_a_range);
    failure.facts.set(Origin::Probe, "present", true);
    true
}

/// The nearest heading that names a line of the failure's traceback, from a rank that had the failure.
fn heading_for<'a>(failure: &Failure, log: &'a Log) -> Option<&'a Note> {
    log.probe_notes.iter().next()?;
    let frames = frames_of(failure, log);
    let is_a_frame = |place: &CodePlace| {
        frames
            .iter()
            .any(|frame| frame.line == place.line && file_name(&frame.path) == file_name(&place.path))
    };
    let distance = |note: &Note| note.line.0.abs_diff(failure.span.start.line.0);
    let headings = log.probe_notes.iter().filter(|note| {
        let is_its_rank =
            failure.ranks.is_empty() || note.rank.is_none_or(|rank| failure.ranks.contains(&rank));
        matches!(&note.content, NoteContent::Raised(Some(place)) if is_a_frame(place))
            && is_its_rank
            && distance(note) <= FURTHEST_LINES
            && !is_across_a_rerun(note, failure, log)
    });
    headings.min_by_key(|note| distance(note))
}

/// Those of the exception whose message is the failure's. A warning has a frame too, but did not raise.
fn frames_of<'a>(failure: &Failure, log: &'a Log) -> Vec<&'a Frame> {
    let mut frames = Vec::new();
    for entry in &log.entries {
        let Entry::Event(event) = entry else { continue };
        if event.extent.start <= failure.span.start && failure.span.start <= event.extent.end {
            let exceptions = event.chain.iter().filter(|message| message.exception_name().is_some());
            frames.extend(exceptions.flat_map(|message| &message.frames));
        }
    }
    frames
}

/// Whether the notes stand nearer to another exception at the same line, as when the log holds two runs.
fn is_across_a_rerun(heading: &Note, failure: &Failure, log: &Log) -> bool {
    let NoteContent::Raised(Some(place)) = &heading.content else { return false };
    let distance = |line: u64| heading.line.0.abs_diff(line);
    let own_distance = failure.extents.iter().map(|extent| distance(extent.end.line.0)).min();
    log.entries.iter().any(|entry| {
        let Entry::Event(event) = entry else { return false };
        let mut frames = event.chain.iter().flat_map(|message| &message.frames);
        Some(distance(event.extent.end.line.0)) < own_distance
            && event.ranks.first().is_none_or(|rank| heading.rank == Some(*rank))
            && frames.any(|frame| frame.line == place.line && frame.path == place.path)
    })
}
