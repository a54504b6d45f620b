//! Recognises a new run by its printing what the log began with.

use super::line::Line;
use super::{label, landmark};
use crate::base::pattern::pattern;

/// How many other lines may come between the opening lines when they are printed again.
const OPENING_SLACK: usize = 6;

/// The first two different lines of the log, which a program prints again when it is run again.
#[derive(Default)]
pub(super) struct Opening(Vec<String>);

impl Opening {
    pub(super) fn new(first_lines: &[Line]) -> Self {
        let is_start_up = |line: &&Line| {
            let is_warning = matches!(landmark::find(&line.text), Some(landmark::Landmark::Warning { .. }));
            is_warning || !(landmark::is_alarming(&line.text) || landmark::find(&line.text).is_some())
        };
        let printed = first_lines.iter().take_while(is_start_up).map(|line| &line.text);
        let mut telling = printed.filter(|text| says_something(text)).map(|text| timeless(text)).peekable();
        let Some(first) = telling.next() else { return Self::default() };
        let is_alone = telling.peek().is_none();
        match telling.find(|line| *line != first) {
            Some(second) => Self(vec![first, second]),
            None if is_alone => Self(vec![first]),
            // A line that is printed all the time is no sign of a start.
            None => Self::default(),
        }
    }

    /// Whether `lines` begin as the log did, and go on.
    pub(super) fn is_repeated_by(&self, lines: &[Line]) -> bool {
        let Some((first, later)) = self.0.split_first() else { return false };
        let text = &lines[0].text;
        // Times are only ever taken out, so this spares most lines the patterns.
        if !holds_in_order(text, first) || !says_something(text) || timeless(text) != *first {
            return false;
        }
        let following: Vec<String> =
            lines[1..].iter().take(OPENING_SLACK).map(|line| timeless(&line.text)).collect();
        following.iter().any(|line| !line.is_empty()) && later.iter().all(|line| following.contains(line))
    }
}

fn holds_in_order(text: &str, wanted: &str) -> bool {
    let mut rest = text.bytes();
    wanted.bytes().all(|byte| rest.any(|other| other == byte))
}

fn says_something(text: &str) -> bool {
    let text = &text[label::length(text)..];
    !text.starts_with("  ")
        && text.bytes().filter(u8::is_ascii_alphabetic).count() >= 4
        && !text.trim_end().ends_with(':')
}

fn timeless(text: &str) -> String {
    pattern!(r"\d{4,}").replace_all(label::without_times(text).trim(), "").into_owned()
}
