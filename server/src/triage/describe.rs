//! Makes a failure of a case: how severe it is, where it arose, and what followed from it.

use std::collections::HashSet;

use super::incident::{Case, INCIDENT_GAP};
use super::suspect::Suspect;
use super::{Certainty, Failure, MAX_RELATED, Related, Source, evidence, frames, stack};
use crate::cards::{Deck, Role, Severity};
use crate::log::{self, Entry, Frame, Kind, Level, Log, OUTPUT_BUFFER_BYTES, Span, Surroundings};

/// How many lines a dying program may still print.
const LAST_WORDS: u64 = 20;
/// How many lines a scheduler may add to the log of a job that has ended.
const LONGEST_FOOTER: u64 = 40;
/// A line that is printed this often, far and wide, comes from a handler inside a loop.
const ROUTINE_REPEATS: usize = 100;

pub(super) fn failure(case: &Case, log: &Log, index: usize, deck: &Deck) -> Failure {
    let cause = &case.cause;
    // A bare line is only known to be fatal if nothing much follows it, or something else dies of it.
    let is_lone_line =
        case.members().all(|member| member.kind() == Kind::BareLine && member.role == cause.role);
    let is_outlived = is_lone_line && is_outlived(case, log);
    let is_only_logged = is_lone_line && log::level(&cause.message.lead) == Some(Level::Warning);
    let floor = if is_outlived || is_only_logged { Severity::Warning } else { Severity::Error };
    let severity = case.members().map(|member| member.severity()).min().unwrap_or_default().max(floor);
    let source = source(case, log);
    let originals = || std::iter::once(cause).chain(&case.copies);
    Failure {
        log: index,
        span: cause.span(),
        message: cause.headline(),
        matched: cause.matched.clone().or_else(|| cause.wrappers_card(deck)),
        facts: evidence::facts_of_case(case),
        wording: evidence::Wording::of(cause),
        role: cause.role,
        is_reported: case.is_reported() || is_the_logs_last_word(cause, log),
        shows_pytorch: case.concerns_pytorch() || cause.surroundings == Surroundings::PyTorch,
        severity_in_pytorch: severity,
        severity,
        earlier: false,
        survived: cause.was_handled()
            || cause.is_outlived
            || (is_outlived && cause.severity() == Severity::Error),
        stack: stack::of(case, source.as_ref().map(|source| &source.frame)),
        source,
        entry_script: None,
        stops: stack::stops(case),
        ranks: originals().flat_map(|member| member.event.ranks.iter().copied()).collect(),
        related: related(case, index),
        extents: case.members().flat_map(|member| member.event.extents()).collect(),
    }
}

/// For a log without an error: what its last lines still show of a death.
pub(super) fn obscure_ending(log: &Log, index: usize, deck: &Deck) -> Option<Failure> {
    let Some(Entry::Event(event)) = log.entries.last() else { return None };
    let message = &event.chain[0];
    if message.kind == Kind::CutOffTraceback {
        let is_at_the_end = log.length.0 <= event.end().offset.0 + OUTPUT_BUFFER_BYTES * 2;
        let mut failure = failure(&Case::new(Suspect::new(event, deck)?), log, index, deck);
        failure.is_reported = true;
        return is_at_the_end.then_some(failure);
    }
    if log.last_line.0 > event.end().line.0 + LONGEST_FOOTER || Suspect::new(event, deck).is_some() {
        return None;
    }
    // An ending such as `Killed`, whose card needs a sign of PyTorch that the log does not give.
    let case = Case::new(Suspect::in_surroundings(event, Surroundings::PyTorch, deck)?);
    let mut failure = failure(&case, log, index, deck);
    failure.shows_pytorch = false;
    failure.matched = None;
    failure.wording.surroundings = event.surroundings;
    (failure.severity == Severity::Error).then_some(failure)
}

fn is_outlived(case: &Case, log: &Log) -> bool {
    let Suspect { event, message, .. } = case.cause;
    let last_line = case.members().map(|member| member.event.end().line.0).max().unwrap_or_default();
    let is_routine = event.repeats.len() >= ROUTINE_REPEATS
        && event.ranks.is_empty()
        && last_line > event.extent.start.line.0 + INCIDENT_GAP;
    let is_often_harmless =
        log::level(&message.lead) == Some(Level::Information) || message.head().contains("NCCL WARN");
    let patience = if is_often_harmless { LAST_WORDS } else { INCIDENT_GAP };
    is_routine || log.last_line.0 > last_line + patience
}

/// An exception without its traceback, as when only a log's end was kept or a message is pasted.
fn is_the_logs_last_word(cause: &Suspect, log: &Log) -> bool {
    let is_at_the_end = log.last_line.0 <= cause.event.end().line.0 + 2;
    let stands_alone = cause.message.frames.is_empty() && cause.message.lead.is_empty();
    cause.kind() == Kind::Exception && stands_alone && is_at_the_end
}

fn source(case: &Case, log: &Log) -> Option<Source> {
    if let Some(frame) = forward_call(case, log) {
        return Some(Source { frame: frame.clone(), certainty: Certainty::ForwardCall });
    }
    // A message without a traceback borrows that of the exception it led to, but never a peer's.
    let borrows = case.cause.role == Role::Cause && case.cause.kind() != Kind::Exception;
    let lenders = case.consequences.iter().filter(|other| {
        borrows && (other.role != Role::Consequence || other.event.ranks == case.cause.event.ranks)
    });
    let mut members = std::iter::once(&case.cause).chain(&case.copies).chain(lenders);
    let frame = members.find_map(|member| member.user_frame())?.clone();
    let certainty = if case.cause.is_gpu_fault() { Certainty::NoticedThere } else { Certainty::RaisedThere };
    Some(Source { frame, certainty })
}

/// Anomaly mode prints the forward pass's stack as a warning, just before the backward pass raises.
fn forward_call<'a>(case: &Case, log: &'a Log) -> Option<&'a Frame> {
    let failed = case.cause.event.extent.start.line.0;
    let in_backward = |frame: &Frame| frame.function.contains("backward") || frame.code.contains("backward");
    let frames = &case.cause.message.frames;
    if case.cause.kind() != Kind::Exception || !(frames.is_empty() || frames.iter().any(in_backward)) {
        return None;
    }
    for entry in log.entries.iter().rev() {
        let Entry::Event(event) = entry else { continue };
        let trace = &event.chain[0];
        let is_just_before =
            |extent: Span| (extent.start.line.0..extent.start.line.0 + INCIDENT_GAP).contains(&failed);
        if trace.head().contains("Traceback of forward call") && event.extents().any(is_just_before) {
            return frames::innermost_user_frame(&trace.frames);
        }
    }
    None
}

/// One line for each different consequence, the other exceptions of the cause's chain included.
fn related(case: &Case, log: usize) -> Vec<Related> {
    let mut related = Vec::new();
    for message in &case.cause.event.chain {
        if !std::ptr::eq(message, case.cause.message) {
            related.push(Related { log, span: message.lines[0].span, message: message.one_line(0) });
        }
    }
    let mut cards = HashSet::new();
    for other in &case.consequences {
        if other.card_id().is_none_or(|id| cards.insert((id, other.kind()))) {
            related.push(Related { log, span: other.span(), message: other.headline() });
        }
    }
    related.sort_by_key(|related| related.span.start);
    keep_different(&mut related);
    related
}

pub(super) fn keep_different(related: &mut Vec<Related>) {
    let mut seen = HashSet::new();
    related.retain(|related| {
        seen.len() < MAX_RELATED && seen.insert(log::without_numbers(&related.message).into_owned())
    });
}
