//! Reads an application's error report, which gives the message first and the frames below it.

use super::event::{Event, Kind, Message};
use super::landmark::{self, Landmark};
use super::prefixed_line::PrefixedLine;
use super::signs::Signs;
use super::traceback::{Style, Traceback};

/// The frames must start within this many lines of the message.
const MAX_LINES_BEFORE_FRAMES: usize = 60;

/// The report that starts on the first of these lines, and how many lines it takes.
pub(super) fn read(printed: &[PrefixedLine], signs: &Signs) -> Option<(Event, usize)> {
    let (mut message, mut length) =
        message_under_a_heading(printed, signs).or_else(|| message_in_fields(printed, signs))?;
    for line in printed[length..].iter().take(MAX_LINES_BEFORE_FRAMES) {
        match landmark::find(line.text()) {
            Some(Landmark::Frame { .. }) => break,
            // An ordinary traceback ends in its own message.
            Some(Landmark::Header { .. }) => return None,
            _ if is_layout(line) => {}
            _ => message.lines.push(line.message_line(0)),
        }
        length += 1;
    }
    message.certain_lines = message.lines.len();

    let mut traceback = Traceback::new(printed[0].span().start, Style::Plain);
    for line in &printed[length..] {
        match landmark::find(line.text()) {
            Some(Landmark::Frame { frame, .. }) => traceback.push(frame, line.indent()),
            _ if traceback.take(line.text()) => {}
            _ => break,
        }
        length += 1;
    }
    if traceback.frames.is_empty() {
        return None;
    }
    let mut event = Event::new(Message { frames: traceback.frames, ..message }, traceback.start);
    event.extent.end = printed[..length].iter().rfind(|line| !is_layout(line))?.span().end;
    Some((event, length))
}

/// This form leaves out the exception's class.
fn message_under_a_heading(printed: &[PrefixedLine], signs: &Signs) -> Option<(Message, usize)> {
    let subject = signs.report_headings.text_after(printed[0].text())?;
    let index = 1 + printed[1..].iter().position(|line| !is_layout(line))?;
    let is_a_frame = matches!(landmark::find(printed[index].text()), Some(Landmark::Frame { .. }));
    (subject.ends_with(':') && !is_a_frame).then(|| (printed[index].message(Kind::Exception, 0), index + 1))
}

fn message_in_fields(printed: &[PrefixedLine], signs: &Signs) -> Option<(Message, usize)> {
    let class = signs.report_class_fields.text_after(printed[0].text())?;
    let line = printed.get(1)?;
    let text = signs.report_message_fields.text_after(line.text())?;
    let mut message = line.message(Kind::Exception, line.text().trim_end().len() - text.len());
    message.lines[0].text = format!("{class}: {}", message.head());
    message.lead.clear();
    Some((message, 2))
}

/// A blank line, or one of Markdown's headings and fences.
fn is_layout(line: &PrefixedLine) -> bool {
    let text = line.text().trim();
    text.is_empty() || text.starts_with("## ") || text.starts_with("```")
}
