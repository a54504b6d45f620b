//! One excerpt to its entries: hands each line to the stream that wrote it, and finds bare messages.

use std::collections::HashMap;
use std::sync::Arc;

use super::event::{Entry, Event, Kind, RunSign, Surroundings};
use super::excerpt::Excerpt;
use super::label::Level;
use super::line::{self, Line};
use super::prefix::{self, StreamId};
use super::printed::Printed;
use super::runs::{self, Opening};
use super::stream::Stream;
use super::{Vocabulary, caught, label, mark, message, wrap};
use crate::base::pattern::pattern;
use crate::base::position::LineNumber;

const BARE_MESSAGE_LINES: usize = 6;

/// `first_bytes` is how the log starts.
pub(super) fn entries(excerpt: &Excerpt, first_bytes: &Excerpt, vocabulary: &dyn Vocabulary) -> Vec<Entry> {
    let lines = clean(excerpt);
    let prefixes = prefix::find_all(&lines);
    let printed: Vec<Printed> =
        lines.iter().zip(&prefixes).map(|(line, prefix)| Printed { line, prefix }).collect();
    let first_lines = clean(first_bytes);
    let opening = Opening::new(&first_lines);

    let mut streams: HashMap<StreamId, Stream> = HashMap::new();
    let mut events = Vec::new();
    let mut run_starts = Vec::new();
    let mut has_seen_trouble = false;
    let mut open_warning = None;
    for (index, &this) in printed.iter().enumerate() {
        let is_repeat = has_seen_trouble && opening.is_repeated_by(&lines[index..]);
        if let Some(sign) = runs::sign(this.text()).or(is_repeat.then_some(RunSign::RepeatedOpening)) {
            events.extend(finish(std::mem::take(&mut streams)));
            run_starts.push((this.line.first.start, Entry::RunStart(sign)));
            has_seen_trouble = false;
        }
        let stream = streams.entry(this.prefix.stream).or_default();
        if stream.read(this) {
            has_seen_trouble |= stream.has_ended_in_trouble();
        } else if let Some(event) = bare_message(&printed[index..], vocabulary) {
            if !continues_a_warning(&mut open_warning, &event) {
                events.push(event);
            }
            has_seen_trouble = true;
        }
    }
    events.extend(finish(streams));

    let shows = |evidence: &regex::Regex| {
        !events.is_empty()
            && lines.iter().chain(&first_lines).any(|line| {
                evidence.is_match(&String::from_utf8_lossy(line.first.raw)) || evidence.is_match(&line.text)
            })
    };
    let named = if shows(pattern!(r"[Tt]orch|\[rank\d|vllm|deepspeed|compiling objects for extension")) {
        Surroundings::PyTorch
    } else if shows(pattern!(r"[Tt]ensor[Ff]low|[Kk]eras|\bjax")) {
        Surroundings::AnotherFramework
    } else if shows(pattern!(r"CUDA|cuda|NCCL")) {
        Surroundings::PyTorch
    } else {
        Surroundings::Unknown
    };
    let shows_training = named == Surroundings::Unknown
        && shows(pattern!(r"[Ee]poch|[Ll]oss\b|[Tt]rain(?:ing|\w*\.py|\b)|GPU|heckpoint shards"));
    let mut entries = run_starts;
    entries.extend(events.into_iter().map(|event| {
        // A traceback shows what was involved. A bare "Killed" has only the output before it.
        let surroundings = if shows_training && event.chain[0].kind != Kind::Exception {
            Surroundings::PyTorch
        } else {
            named
        };
        (event.extent.start, Entry::Event(Arc::new(Event { surroundings, ..event })))
    }));
    entries.sort_by_key(|(start, entry)| match entry {
        Entry::RunStart(_) => (*start, None),
        Entry::Event(event) => (event.chain[0].lines[0].span.start, Some(event.ranks.first().copied())),
    });
    entries.into_iter().map(|(_, entry)| entry).collect()
}

fn clean<'a>(excerpt: &Excerpt<'a>) -> Vec<Line<'a>> {
    line::untangle(wrap::rejoin(line::split(excerpt)).into_iter().flat_map(line::unpack))
}

fn finish(streams: HashMap<StreamId, Stream>) -> impl Iterator<Item = Event> {
    let mut streams: Vec<_> = streams.into_iter().collect();
    streams.sort_by_key(|(id, _)| *id);
    streams.into_iter().flat_map(|(_, stream)| stream.finish())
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
fn bare_message(printed: &[Printed], vocabulary: &dyn Vocabulary) -> Option<Event> {
    let head = printed[0];
    if mark::reports_an_interrupt(head.text()) {
        return Some(Event::new(head.report(Kind::Message, 0), head.line.first.start));
    }
    if !mark::is_alarming(&head.line.text) && vocabulary.phrases().find(head.line.text.as_bytes()).is_none() {
        return None;
    }
    // NCCL logs at this level what it tried and got past.
    if head.line.text.contains("NCCL INFO") {
        return None;
    }
    let mut report = head.report(Kind::Message, label::length(head.text()));
    let same_writer = printed[1..].iter().take(40).filter(|next| next.prefix.stream == head.prefix.stream);
    for &next in same_writer.filter(|next| !next.text().trim().is_empty()).take(BARE_MESSAGE_LINES) {
        let line = next.line_after(head);
        let is_own_record = next.record_shape().is_some_and(|shape| Some(shape) != head.record_shape());
        let is_own_report = is_own_record || mark::find(next.text()).is_some();
        let Some(continuation) = message::continuation(&report, &line.text, false).filter(|_| !is_own_report)
        else {
            break;
        };
        message::extend(&mut report, line, continuation);
    }
    let lines: Vec<&str> = report.lines.iter().map(|line| line.text.as_str()).collect();
    vocabulary.knows(&report.lead, &lines).then(|| {
        let handled = caught::says_so(&head.line.text);
        Event { handled, ..Event::new(report, head.line.first.start) }
    })
}
