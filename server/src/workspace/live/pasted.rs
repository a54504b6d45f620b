//! Finds an error that was pasted into a Python comment, a Markdown file or notes in plain text.

use super::checks::MAX_PROGRAM_BYTES;
use crate::base::pattern::pattern;
use crate::base::text::{Point, Text};
use crate::python;
use crate::workspace::{Diagnostic, Engine};

/// How far above and below the pointer a pasted traceback is looked for.
const REACH_LINES: usize = 100;

pub(super) fn in_prose(text: &Text, point: Point, engine: &Engine) -> Option<Diagnostic> {
    let markers = pattern!(r"^(?:\s*> ?)*(?:\s*(?:[-*+]|\d+\.|#+) )?");
    around(text, point, engine, |index| {
        let line = text.line(index);
        let line = &line[markers.find(line).map_or(0, |found| found.end())..];
        let ends_the_block = line.trim().is_empty() || line.trim_start().starts_with("```");
        if ends_the_block { None } else { Some(line) }
    })
}

pub(super) fn in_comment(text: &Text, point: Point, engine: &Engine) -> Option<Diagnostic> {
    let own_line = point.line as usize;
    let pointer = text.offset(point);
    // Most hovers are on code, and need no parse.
    let hash = text.line_start(own_line) + text.line(own_line).find('#')?;
    if hash > pointer || text.as_str().len() > MAX_PROGRAM_BYTES {
        return None;
    }
    let found = around(text, point, engine, |index| {
        let line = text.line(index);
        let comment =
            if index == own_line { line.split_once('#')?.1 } else { line.trim_start().strip_prefix('#')? };
        Some(comment.strip_prefix(' ').unwrap_or(comment))
    })?;
    let comments = python::comments(text.as_str());
    comments.iter().any(|comment| (comment.start..=comment.end).contains(&pointer)).then_some(found)
}

/// `plain` gives a line without its markers, or `None` where the pasted block ends.
fn around<'a>(
    text: &Text,
    point: Point,
    engine: &Engine,
    plain: impl Fn(usize) -> Option<&'a str>,
) -> Option<Diagnostic> {
    let line = point.line as usize;
    let own = plain(line)?;
    let mut block: Vec<&str> = (0..line).rev().take(REACH_LINES).map_while(&plain).collect();
    block.reverse();
    let number = block.len() as u64 + 1;
    block.extend((line..text.line_count()).take(REACH_LINES).map_while(&plain));
    let is_under_pointer = |found: &Diagnostic| {
        found.place.extents.iter().any(|extent| (extent.start.line.0..=extent.end.line.0).contains(&number))
    };
    let in_block = engine.diagnose_pasted(&block.join("\n")).into_iter().find(is_under_pointer);
    in_block.or_else(|| engine.diagnose_quotation(own))
}
