//! A marked source line, which keeps its place while the text around it changes.

use std::sync::Arc;

use tower_lsp::lsp_types::{Location, Url};

use super::text::{self, Text};
use crate::host::watch::Stamp;

pub(super) struct Mark {
    pub(super) uri: Url,
    /// The text in which `line` counts.
    pub(super) text: Arc<Text>,
    /// From 0.
    pub(super) line: usize,
    /// The file on disk, if `text` was read from there.
    pub(super) stamp: Option<Stamp>,
}

impl Mark {
    pub(super) fn location(&self) -> Location {
        let (start, line) = (self.text.line_start(self.line), self.text.line(self.line).trim_end());
        let indentation = line.len() - line.trim_start().len();
        Location::new(self.uri.clone(), self.text.range(start + indentation..start + line.len()))
    }

    /// Moves to the same line of the new text. False if that line was edited or removed.
    pub(super) fn follow(&mut self, new: &Arc<Text>) -> bool {
        let Some(line) = same_line(&self.text, self.line, new) else { return false };
        (self.text, self.line) = (new.clone(), line);
        true
    }
}

/// Comparing texts, not reading edits, serves alike for a keystroke, a formatter and a change on disk.
fn same_line(old: &Text, line: usize, new: &Text) -> Option<usize> {
    let (before, after) = (old.as_str(), new.as_str());
    let prefix = text::common_prefix(before, after);
    let ends = before.as_bytes()[prefix..].iter().rev().zip(after.as_bytes()[prefix..].iter().rev());
    let suffix = ends.take_while(|(one, other)| one == other).count();
    let changed = |text: &Text| text.line_at(prefix)..=text.line_at(text.as_str().len() - suffix);
    if line < *changed(old).start() {
        return Some(line);
    }
    if line > *changed(old).end() {
        return Some(line + new.line_count() - old.line_count());
    }
    let code = old.line(line).trim_end();
    let twins =
        |text: &Text| changed(text).filter(|&index| text.line(index).trim_end() == code).collect::<Vec<_>>();
    let (old_twins, new_twins) = (twins(old), twins(new));
    let place = old_twins.iter().position(|&twin| twin == line)?;
    (new_twins.len() >= old_twins.len()).then(|| new_twins[place])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lsp::text::LineEnds;

    /// `|` stands for a line break, and the marked line is the second.
    fn check(old: &str, new: &str, expect: Option<usize>) {
        let text = |lines: &str| Text::new(lines.replace('|', "\n"), LineEnds::FeedOrReturn);
        assert_eq!(same_line(&text(old), 1, &text(new)), expect, "{old} -> {new}");
    }

    #[test]
    fn follows_changes_around_the_line() {
        check("a|f(x)|b", "a|f(x)|b", Some(1));
        check("a|f(x)|b", "a|c|f(x)|b", Some(2));
        check("a|f(x)|b", "a|f(y)|f(x)|b", Some(2));
        check("a|f(x)|b", "f(x)|b", Some(0));
        check("a|f(x)|b", "a|f(x)||b", Some(1));
        check("a|f(x)|b", "A||f(x)|B", Some(2));
        check("a|f(x)|b", "a\r|f(x)\r|b", Some(1));
        check("f(x)|f(x)|b", "a|f(x)|f(x)|B", Some(2));
    }

    #[test]
    fn is_lost_with_the_line() {
        check("a|f(x)|b", "a|f(y)|b", None);
        check("a|f(x)|b", "a|f(x).y|b", None);
        check("a|f(x)|b", "a|#f(x)|b", None);
        check("a|f(x)|b", "a|b", None);
        check("a|f(x)|b|f(x)", "a|f(y)|b|f(x)", None);
        check("a|f(x)|b|f(x)", "A|f(y)|b|f(x)|", None);
    }
}
