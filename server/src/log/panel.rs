//! Takes a message out of the box that rich draws around it, as it does for Typer's errors.

use super::line::Line;

/// With the corners and without, as on a terminal that lacks them.
const TOPS: [&str; 2] = ["╭─ Error ─", "+- Error -"];
const SIDES: [char; 2] = ['│', '|'];
const MAX_ROWS: usize = 20;

/// What stands before the box, if this line is its top.
pub(super) fn before_top(text: &str) -> Option<&str> {
    // Spares most lines the two longer searches.
    if !text.trim_end().ends_with(['╮', '+']) {
        return None;
    }
    TOPS.iter().find_map(|top| Some(text.split_once(top)?.0))
}

/// Each box becomes the one line that would be printed without rich: `Error: ` and the message.
pub(super) fn unbox(lines: Vec<Line<'_>>) -> Vec<Line<'_>> {
    let mut unboxed = Vec::with_capacity(lines.len());
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        let Some(prefix) = before_top(&line.text) else {
            unboxed.push(line);
            continue;
        };
        let next_row = || lines.next_if(|next| inside(&next.text).is_some());
        let rows: Vec<Line> = std::iter::from_fn(next_row).take(MAX_ROWS).collect();
        let (Some(first), Some(last)) = (rows.first(), rows.last()) else { continue };
        let parts: Vec<&str> = rows.iter().filter_map(|row| inside(&row.text)).collect();
        let text = format!("{prefix}Error: {}", parts.join(" "));
        unboxed.push(Line { text: text.into(), first: first.first, last: last.last, width: 0 });
    }
    unboxed
}

fn inside(row: &str) -> Option<&str> {
    let (_, inside) = row.trim_end().strip_suffix(SIDES)?.split_once(SIDES)?;
    Some(inside.trim())
}
