//! Rejoins lines that a terminal broke at its right edge.

use std::collections::HashSet;

use super::landmark::{self, Landmark};
use super::line::Line;
use super::prefix;
use crate::base::pattern::pattern;

const NARROWEST_TERMINAL: usize = 40;
const COMMON_WIDTHS: [usize; 5] = [80, 100, 120, 132, 160];

pub(super) fn rejoin(lines: Vec<Line<'_>>) -> Vec<Line<'_>> {
    let Some(width) = terminal_width(&lines) else { return lines };
    let mut joined: Vec<Line> = Vec::with_capacity(lines.len());
    let mut previous_width = 0;
    for row in lines {
        // Copying from a terminal drops a space in the last column.
        let lost_a_space = |line: &Line| {
            let is_mid_sentence = line.text.ends_with(|last: char| last.is_lowercase() || last == ',');
            previous_width + 1 == width && is_mid_sentence && row.text.starts_with(char::is_lowercase)
        };
        let row_width = row.width;
        match joined.last_mut() {
            Some(line)
                if (previous_width == width || lost_a_space(line)) && continues(&line.text, &row.text) =>
            {
                let joint = if previous_width == width { "" } else { " " };
                line.text.to_mut().extend([joint, &row.text]);
                line.last = row.last;
            }
            _ => joined.push(row),
        }
        previous_width = row_width;
    }
    joined
}

/// No row is wider than the terminal, and chance rarely makes two different lines the widest.
fn terminal_width(rows: &[Line]) -> Option<usize> {
    let is_redrawn = |row: &&Line| row.text.contains("%|");
    let width = rows.iter().filter(|row| !is_redrawn(row)).map(|row| row.width).max()?;
    let broken =
        rows.windows(2).filter(|pair| pair[0].width == width && continues(&pair[0].text, &pair[1].text));
    let mut shapes = HashSet::new();
    for pair in broken {
        let (row, next) = (&pair[0].text, &pair[1].text);
        let breaks_a_frame = row.contains("File \"") && !is_whole_frame(row) && next.contains([',', '"']);
        let count = |brackets: [char; 3]| row.matches(brackets).count();
        let leaves_a_bracket_open =
            count(['(', '[', '{']) > count([')', ']', '}']) && next.contains([')', ']', '}']);
        let is_unfinished = !row.ends_with(['.', '!', ')', ':']) || next.starts_with([' ', '.', ',']);
        shapes.extend(is_unfinished.then(|| prefix::shape(row)));
        if shapes.len() > 1
            || breaks_a_frame
            || leaves_a_bracket_open
            || next.starts_with([',', '`']) && !next.starts_with("``")
            || (COMMON_WIDTHS.contains(&width)
                && is_unfinished
                && !pattern!(r"^(?:[\w-]+: |[A-Z][a-z]+ |\[\w)").is_match(next))
        {
            return Some(width).filter(|&width| width >= NARROWEST_TERMINAL);
        }
    }
    None
}

/// A line can also fill the width exactly, and then the next row starts a line of its own.
fn continues(line: &str, row: &str) -> bool {
    let starts_a_line = landmark::find(row).is_some_and(|landmark| match landmark {
        Landmark::Exception { at } => {
            at == 0 && !line.ends_with([' ', ':']) || at > 0 && row.starts_with('[')
        }
        Landmark::Frame { at, .. } | Landmark::Header { at, .. } => at <= 2 && !line.ends_with(' '),
        _ => false,
    });
    let is_code_of_a_frame = row.starts_with("    ") && is_whole_frame(line);
    let is_drawn = pattern!(r"[│╮╯]$|[-=_*#]{4}$|^[_ ]+$").is_match(tail(line))
        && !pattern!(r"^(?:-+|=+|_+|\*+|#+)$").is_match(row);
    let is_padded =
        line.ends_with("    ") && !line.trim_end().ends_with([':', ']', '|', ')']) && !line.trim().is_empty();
    let is_underline =
        row.starts_with("  ") && row.trim().starts_with(['^', '~']) && !line.ends_with([' ', '^', '~']);
    !(row.is_empty()
        || row.starts_with('\t')
        || starts_a_line
        || is_code_of_a_frame
        || is_drawn
        || is_padded
        || is_underline
        || prefix::start_alike(line, row))
}

fn is_whole_frame(line: &str) -> bool {
    pattern!(r#"", line \d+, in \S+$"#).is_match(tail(line))
}

/// Enough of a line's end to judge it, so that joining thousands of rows stays linear.
fn tail(line: &str) -> &str {
    &line[line.floor_char_boundary(line.len().saturating_sub(200))..]
}
