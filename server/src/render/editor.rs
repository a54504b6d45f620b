//! The words that only an editor shows.

use std::time::SystemTime;

use super::advice::{advice, advice_on_source_line, gist};
use super::{counted, one_line, paragraphs};
use crate::base::markdown::{clipped, code_span, printable};
use crate::workspace::{Annotation, Location, Problem, State, file_name};

/// For the list of problems: the message, and under it what to do.
pub(crate) fn message(annotation: &Annotation) -> String {
    let diagnostic = annotation.as_it_stands();
    let mut lines = vec![one_line(&diagnostic.message)];
    match &diagnostic.state {
        State::Changed(file) => {
            lines.push(format!("{} has changed since this run.", printable(file_name(&file.name()))))
        }
        State::Earlier => lines.push("From an earlier run.".to_owned()),
        // A pitfall's message already says what to do.
        _ if diagnostic.is_a_pitfall() => {}
        _ => lines.extend(gist(&diagnostic).map(|gist| format!("Fix: {gist}"))),
    }
    if let Some(seen) = &annotation.seen
        && seen.count > 1
    {
        lines.push(format!("Seen {} times, last in {}.", seen.count, clipped(&printable(&seen.place), 80)));
    }
    lines.join("\n")
}

/// The card for a hover.
pub(crate) fn card(annotation: &Annotation) -> String {
    let diagnostic = annotation.as_it_stands();
    let Some(seen) = &annotation.seen else { return advice(&diagnostic).markdown };
    let times = if seen.count > 1 { format!(" {} times, last", seen.count) } else { String::new() };
    let origin = format!("Seen{times} in {}, {}.", code_span(&clipped(&seen.place, 80)), ago(seen.time));
    paragraphs([advice_on_source_line(&diagnostic).markdown, origin])
}

/// Plain text on one line. `others` have failed at the same time.
pub(crate) fn alert(problem: &Problem, others: usize) -> String {
    let diagnostic = &problem.annotation.diagnostic;
    let place = |location: &Location| {
        format!("{}:{}", file_name(&location.file.name()), location.range.start.line + 1)
    };
    let mut text = format!("a job failed in {}", problem.log.as_ref().map(place).unwrap_or_default());
    if let Some(line) = &problem.annotation.marked_line {
        text += &format!(", at {}", place(line));
    }
    text += &format!(": {}", clipped(&diagnostic.message, 160));
    if others > 0 {
        text += &format!(" (and {})", counted(others, "other problem"));
    }
    text
}

fn ago(time: SystemTime) -> String {
    let minutes = time.elapsed().unwrap_or_default().as_secs() as usize / 60;
    match minutes {
        0 => "just now".to_owned(),
        1..120 => format!("{} ago", counted(minutes, "minute")),
        120..2880 => format!("{} ago", counted(minutes / 60, "hour")),
        _ => format!("{} ago", counted(minutes / 1440, "day")),
    }
}
