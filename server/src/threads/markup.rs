//! Writes Markdown in which a stranger's text stays text.
//!
//! The result is flat: paragraphs, list items and fenced code, the code never nested in anything.
//! So it can be cut between any two lines, given only whether a fence is open.

use std::borrow::Cow;

use pulldown_cmark::{Event, Parser, TagEnd};
use url::Url;

use crate::base::markdown::{self, escape};
use crate::base::pattern::pattern;

/// One paragraph in the making.
#[derive(Default)]
pub(super) struct Paragraph {
    markdown: String,
    /// Text waits here unescaped, so that what it spells across several HTML nodes is seen whole.
    pending: String,
}

/// Removes colour codes, control characters other than tab and line feed, and overrides of text direction.
fn without_controls(text: &str) -> Cow<'_, str> {
    let unprintable_pattern =
        pattern!(r"\x1b\[[0-9;]*[A-Za-z]|[\p{Cc}\u{202a}-\u{202e}\u{2066}-\u{2069}\u{feff}--[\t\n]]");
    unprintable_pattern.replace_all(text, "")
}

pub(super) fn one_line(text: &str) -> String {
    without_controls(&text.replace('\r', " ")).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(super) fn code_block(code: &str, language: &str) -> String {
    let code = without_controls(code);
    let code = code.trim_end().trim_start_matches('\n');
    if code.is_empty() {
        return String::new();
    }
    let fence = "`".repeat((longest_backtick_run(code) + 1).max(3));
    format!("{fence}{language}\n{code}\n{fence}")
}

/// The text of a post without its markup, line for line, as it would have stood in a log.
pub(super) fn plain_text(markdown: &str) -> String {
    let mut text = String::with_capacity(markdown.len());
    for event in Parser::new(markdown) {
        match event {
            Event::Text(piece) | Event::Code(piece) => text.push_str(&piece),
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Item) => text.push('\n'),
            Event::End(TagEnd::Paragraph | TagEnd::CodeBlock) => text.push_str("\n\n"),
            _ => {}
        }
    }
    text
}

impl Paragraph {
    pub(super) fn text(&mut self, text: &str) {
        for c in without_controls(text).chars() {
            if !c.is_whitespace() {
                self.pending.push(c);
            } else if !self.pending.ends_with(' ') {
                self.pending.push(' ');
            }
        }
    }

    pub(super) fn line_break(&mut self) {
        self.flush();
        self.markdown.truncate(self.markdown.trim_end().len());
        if !self.markdown.is_empty() {
            self.markdown.push_str("  \n");
        }
    }

    pub(super) fn code(&mut self, code: &str) {
        let code = one_line(code);
        // Three backticks at the start of a line would be taken for a fence.
        if code.is_empty() || code.contains("``") {
            return self.text(&code);
        }
        self.markup(&if code.contains('`') { format!("`` {code} ``") } else { format!("`{code}`") });
    }

    /// Wraps plain text in `*` or `**`.
    pub(super) fn emphasis(&mut self, text: &str, marker: &str) {
        let words = one_line(text);
        // Markers beside punctuation or inside a word may not count as emphasis, and would then show.
        let is_clear = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        let follows_blank =
            self.pending.ends_with(' ') || (self.pending.is_empty() && self.is_at_line_start());
        if !(follows_blank && is_clear(words.chars().next()) && is_clear(words.chars().next_back())) {
            return self.text(text);
        }
        self.markup(&format!("{marker}{}{marker}", escape(&words)));
        self.text(&text[text.trim_end().len()..]);
    }

    /// A link if `target` is a web address, and otherwise only its text.
    pub(super) fn link(&mut self, text: &str, target: &Url) {
        let label = one_line(text);
        if label.is_empty() || !matches!(target.scheme(), "http" | "https") {
            return self.text(text);
        }
        self.text(&text[..text.len() - text.trim_start().len()]);
        self.markup(&markdown::link(&label, target.as_str()));
        self.text(&text[text.trim_end().len()..]);
    }

    pub(super) fn finish(mut self) -> String {
        self.flush();
        self.markdown.truncate(self.markdown.trim_end().len());
        self.markdown
    }

    fn is_at_line_start(&self) -> bool {
        self.markdown.is_empty() || self.markdown.ends_with('\n')
    }

    fn markup(&mut self, markup: &str) {
        self.flush();
        // Touching backticks would merge and turn code into markup, and "!" would make a link an image.
        if self.markdown.ends_with(['`', '!']) {
            self.markdown.push(' ');
        }
        self.markdown.push_str(markup);
    }

    fn flush(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        if !self.is_at_line_start() {
            return self.markdown.push_str(&escape(&pending));
        }
        // At the start of a line, "-" and "1." open a block.
        let line = escape(pending.trim_start());
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &line[..line.len() - rest.len()];
        let opens_block = match digits {
            "" => rest.starts_with(['-', '+', '=', ':']),
            _ => rest.starts_with(['.', ')']) && rest[1..].chars().next().is_none_or(|c| c == ' '),
        };
        self.markdown.extend([digits, if opens_block { "\\" } else { "" }, rest]);
    }
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
