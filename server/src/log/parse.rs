//! One excerpt to its entries: hands each line to the assembler of the process that wrote it, and finds bare messages.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::assembler::Assembler;
use super::event::{Entry, Event, Kind, RunSign, Surroundings};
use super::excerpt::Excerpt;
use super::label::Level;
use super::line::{self, Line};
use super::opening::Opening;
use super::prefix::{self, WriterId};
use super::prefixed_line::PrefixedLine;
use super::signs::{Signs, Words};
use super::{Vocabulary, caught, label, landmark, message, panel, report, resumption, wrap};
use crate::base::position::{LineNumber, Position};

const BARE_MESSAGE_LINES: usize = 6;

/// Each entry with where it starts. `first_bytes` is how the log starts.
pub(super) fn entries(
    excerpt: &Excerpt,
    first_bytes: &Excerpt,
    vocabulary: &dyn Vocabulary,
) -> Vec<(Position, Entry)> {
    let mut lines = clean(excerpt);
    lines.retain(|line| !super::probe::is_note(line));
    let prefixes = prefix::find_all(&lines);
    let printed: Vec<PrefixedLine> =
        lines.iter().zip(&prefixes).map(|(line, prefix)| PrefixedLine { line, prefix }).collect();
    // Most excerpts turn out to hold no trouble, and need neither.
    let first_lines = LazyCell::new(|| clean(first_bytes));
    let opening = LazyCell::new(|| Opening::new(&first_lines));

    let mut assemblers: HashMap<WriterId, Assembler> = HashMap::new();
    let mut events = Vec::new();
    let mut run_starts = Vec::new();
    let mut has_seen_trouble = false;
    let mut open_warning = None;
    let may_hold_a_report = vocabulary.signs().may_hold_a_report(excerpt.text);
    let mut report_end = 0;
    for (index, &this) in printed.iter().enumerate() {
        if index < report_end {
            continue;
        }
        if may_hold_a_report
            && let Some((event, length)) = report::read(&printed[index..], vocabulary.signs())
        {
            events.push(event);
            report_end = index + length;
            continue;
        }
        let is_repeat = has_seen_trouble && opening.is_repeated_by(&lines[index..]);
        if let Some(sign) =
            vocabulary.signs().run_start(this.text()).or(is_repeat.then_some(RunSign::RepeatedOpening))
        {
            events.extend(finish(std::mem::take(&mut assemblers)));
            run_starts.push((this.line.first.start, Entry::RunStart(sign)));
            has_seen_trouble = false;
        }
        let assembler = assemblers.entry(this.prefix.writer).or_default();
        if assembler.read(this) {
            has_seen_trouble |= assembler.has_ended_in_trouble();
        } else if let Some(event) = bare_message(&printed[index..], vocabulary) {
            if !continues_a_warning(&mut open_warning, &event) {
                events.push(event);
            }
            has_seen_trouble = true;
        }
    }
    events.extend(finish(assemblers));

    let mut entries = run_starts;
    let resumed = resumption::starts(&lines, &events).into_iter();
    entries.extend(resumed.map(|start| (start, Entry::RunStart(RunSign::Progress))));
    if !events.is_empty() {
        let context: Vec<&Line> = lines.iter().chain(first_lines.iter()).collect();
        set_surroundings(&mut events, &context, vocabulary.signs());
    }
    entries.extend(events.into_iter().map(|event| (event.extent.start, Entry::Event(Arc::new(event)))));
    entries.sort_by_key(|(start, entry)| match entry {
        Entry::RunStart(_) => (*start, None),
        Entry::Event(event) => (event.chain[0].lines[0].span.start, Some(event.ranks.first().copied())),
    });
    entries
}

fn set_surroundings(events: &mut [Event], lines: &[&Line], signs: &Signs) {
    let texts = || lines.iter().flat_map(|line| [line.first.raw, line.text.as_bytes()]);
    let shows = |words: &Words| texts().any(|text| words.are_in(text));
    let named = if shows(&signs.pytorch) {
        Surroundings::PyTorch
    } else if shows(&signs.another_framework) {
        Surroundings::AnotherFramework
    } else if shows(&signs.probably_pytorch) {
        Surroundings::PyTorch
    } else {
        Surroundings::Unknown
    };
    let training_words = if named == Surroundings::Unknown { signs.training.count_in(texts()) } else { 0 };
    for event in events {
        // A traceback has its frames to show what was involved. A bare "Killed" has only the output before it.
        let words_needed = if event.chain[0].kind == Kind::Exception { 2 } else { 1 };
        event.surroundings = if training_words >= words_needed { Surroundings::PyTorch } else { named };
    }
}

pub(super) fn clean<'a>(excerpt: &Excerpt<'a>) -> Vec<Line<'a>> {
    let lines = wrap::rejoin(panel::unbox(line::split(excerpt)));
    line::untangle(lines.into_iter().flat_map(line::unpack))
}

fn finish(assemblers: HashMap<WriterId, Assembler>) -> impl Iterator<Item = Event> {
    let mut assemblers: Vec<_> = assemblers.into_iter().collect();
    assemblers.sort_by_key(|(id, _)| *id);
    assemblers.into_iter().flat_map(|(_, assembler)| assembler.finish())
}

/// A logger's warning can go on for lines that would be errors on their own. `open` is the prefix of the
/// latest such warning, and the last line that belongs to it.
fn continues_a_warning(open: &mut Option<(String, LineNumber)>, message: &Event) -> bool {
    let (lead, line) = (&message.chain[0].lead, message.extent.start.line);
    if let Some((prefix, last_line)) = open
        && line.0 <= last_line.0 + 2
        && (lead == prefix || lead.trim().is_empty())
    {
        *last_line = line;
        return true;
    }
    let announces_more = message.chain[0].head().ends_with(':')
        || message.chain[0].lines.get(1).is_some_and(|next| next.span.start.line.0 == line.0 + 2);
    *open = (announces_more && label::level(lead) == Some(Level::Warning)).then(|| (lead.clone(), line));
    false
}

/// The message that starts on the first of these lines, if the vocabulary knows it.
fn bare_message(printed: &[PrefixedLine], vocabulary: &dyn Vocabulary) -> Option<Event> {
    let head = printed[0];
    if landmark::reports_an_interrupt(head.text()) {
        return Some(Event::new(head.message(Kind::BareLine, 0), head.line.first.start));
    }
    if !landmark::is_alarming(&head.line.text)
        && vocabulary.phrases().find(head.line.text.as_bytes()).is_none()
    {
        return None;
    }
    // NCCL logs at this level what it tried and got past.
    if head.line.text.contains("NCCL INFO") {
        return None;
    }
    let mut message = head.message(Kind::BareLine, label::length(head.text()));
    let same_writer = printed[1..].iter().take(40).filter(|next| next.prefix.writer == head.prefix.writer);
    for &next in same_writer.filter(|next| !next.text().trim().is_empty()).take(BARE_MESSAGE_LINES) {
        let line = next.line_after(head);
        let is_own_record = next.record_shape().is_some_and(|shape| Some(shape) != head.record_shape());
        let is_own_report = is_own_record || landmark::find(next.text()).is_some();
        let Some(continuation) =
            message::continuation(&message, &line.text, false).filter(|_| !is_own_report)
        else {
            break;
        };
        message::extend(&mut message, line, continuation);
    }
    let lines: Vec<&str> = message.lines.iter().map(|line| line.text.as_str()).collect();
    vocabulary.knows(&message.lead, &lines).then(|| {
        let handled = caught::says_so(&head.line.text);
        Event { handled, ..Event::new(message, head.line.first.start) }
    })
}
