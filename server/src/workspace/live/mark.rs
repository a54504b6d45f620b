//! A marked source line, which keeps its place while the text around it changes.

use std::sync::Arc;

use super::annotation::Location;
use crate::base::text::{self, Text};
use crate::workspace::{FileKey, Site};

pub(super) struct Mark {
    /// Where the line last was.
    site: Site,
    /// The line has been edited or removed since. If that is undone, the mark is back.
    is_lost: bool,
}

impl Mark {
    pub(super) fn new(site: Site) -> Self {
        Self { site, is_lost: false }
    }

    pub(super) fn file(&self) -> &FileKey {
        &self.site.file
    }

    pub(super) fn location(&self) -> Option<Location> {
        (!self.is_lost).then(|| Location { file: self.site.file.clone(), range: self.site.range() })
    }

    /// Moves to the same line of the new text, which is `None` if the file is gone.
    pub(super) fn follow(&mut self, new: Option<&Arc<Text>>) {
        self.is_lost = true;
        let Some(new) = new else { return };
        let is_unchanged = Arc::ptr_eq(new, &self.site.text);
        let line =
            if is_unchanged { Some(self.site.line) } else { same_line(&self.site.text, self.site.line, new) };
        if let Some(line) = line {
            self.site.text = new.clone();
            self.site.line = line;
            self.is_lost = false;
        }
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
    use crate::base::text::LineEnds;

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
