//! Decides which lines continue a message, and repairs a first line that two processes wrote at once.

use super::event::{Kind, Message, MessageLine};
use super::landmark;
use crate::base::pattern::pattern;

const MAX_MESSAGE_LINES: usize = 60;
const MAX_UNCERTAIN_LINES: usize = 8;
/// Of a longer line, such as a list of a checkpoint's keys, the start and the end are kept.
const MAX_KEPT_BYTES: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Continuation {
    Certain,
    Possible,
}

/// Nothing marks the end of a message, so lines that merely follow it are kept as possible.
pub(super) fn continuation(message: &Message, text: &str, is_indented: bool) -> Option<Continuation> {
    let uncertain_lines = message.lines.len() - message.certain_lines;
    let is_rule = pattern!(r"^[-=*#_+ ]{12,}$|^\+?[-=_]{5,} .* [-=_]{5,}$").is_match(text);
    if is_rule || message.kind == Kind::KernelAssertion || message.lines.len() >= MAX_MESSAGE_LINES {
        return None;
    }
    let previous = &message.lines[message.lines.len() - 1].text;
    let is_boilerplate = pattern!(concat!(
        r"^(?:(?:CUDA|HIP) kernel errors might|For debugging consider|Compile with|Search for `|Exception raised from",
        r"|Last error:|NCCL Last Error|nccl[A-Z]\w+:|from user code:|Parameters? (?:indices )?which did not)",
    ))
    .is_match(text);
    let follows_on =
        uncertain_lines == 0 && message.kind != Kind::BareLine && (is_indented || previous.ends_with(':'));
    if follows_on || (is_boilerplate && uncertain_lines <= 3) {
        return Some(Continuation::Certain);
    }
    let is_another_error = landmark::is_alarming(&text[..text.floor_char_boundary(60)]);
    (uncertain_lines < MAX_UNCERTAIN_LINES && !is_another_error).then_some(Continuation::Possible)
}

pub(super) fn extend(message: &mut Message, line: MessageLine, continuation: Continuation) {
    message.lines.push(line);
    if continuation == Continuation::Certain {
        message.certain_lines = message.lines.len();
    }
}

/// rich and PowerShell break a line between words, and leave the space at its end.
pub(super) fn wraps_on(text: &str) -> bool {
    text.len() >= 30 && text.strip_suffix(' ').is_some_and(|text| !text.ends_with([' ', '.', ':', '!', ')']))
}

pub(super) fn shortened(text: &str) -> String {
    let text = text.trim();
    if text.len() <= MAX_KEPT_BYTES {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(MAX_KEPT_BYTES * 3 / 4)];
    let end = &text[text.ceil_char_boundary(text.len() - MAX_KEPT_BYTES / 4)..];
    format!("{start} … {end}")
}

/// Python writes an exception's name, colon and text separately, so ranks that fail together can print
/// `ValueErrorValueError: : texttext`.
pub(super) fn without_echo(head: &str) -> String {
    let Some((name, text)) = head.split_once(": ") else { return head.to_owned() };
    let text = text.trim_start_matches([':', ' ']);
    let single_name = shortest_repeat(name);
    if single_name.len() == name.len() && text.len() + name.len() + 2 >= head.len() {
        return head.to_owned();
    }
    format!("{single_name}: {}", shortest_repeat(text))
}

fn shortest_repeat(text: &str) -> &str {
    let units = (2..=16).rev().filter(|&copies| text.len().is_multiple_of(copies));
    let mut units = units.filter_map(|copies| Some((text.get(..text.len() / copies)?, copies)));
    units.find(|(unit, copies)| unit.repeat(*copies) == text).map_or(text, |(unit, _)| unit)
}
