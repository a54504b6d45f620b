//! Writes Markdown in which a stranger's text stays text.
//!
//! The result is flat: paragraphs, list items and fenced code, the code never nested in anything.
//! So it can be cut between any two lines, given only whether a fence is open.

use std::borrow::Cow;

use url::Url;

use crate::base::pattern::pattern;

/// One paragraph in the making.
#[derive(Default)]
pub(super) struct Paragraph {
    markdown: String,
    /// Text waits here unescaped, so that what it spells across several HTML nodes is seen whole.
    pending: String,
}

/// Removes colour codes, control characters other than tab and line feed, and overrides of text direction.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    let unprintable_pattern =
        pattern!(r"\x1b\[[0-9;]*[A-Za-z]|[\p{Cc}\u{202a}-\u{202e}\u{2066}-\u{2069}\u{feff}--[\t\n]]");
    unprintable_pattern.replace_all(text, "")
}

pub(super) fn one_line(text: &str) -> String {
    printable(&text.replace('\r', " ")).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(super) fn code_block(code: &str, language: &str) -> String {
    let code = printable(code);
    let code = code.trim_end().trim_start_matches('\n');
    if code.is_empty() {
        return String::new();
    }
    let fence = "`".repeat((longest_backtick_run(code) + 1).max(3));
    format!("{fence}{language}\n{code}\n{fence}")
}

impl Paragraph {
    pub(super) fn text(&mut self, text: &str) {
        for c in printable(text).chars() {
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
        let mut destination = String::new();
        for c in target.as_str().chars() {
            match c {
                '(' | ')' | '<' | '>' | '`' | '\\' | '|' | '"' | ' ' => {
                    destination += &format!("%{:02X}", c as u8)
                }
                c => destination.push(c),
            }
        }
        self.text(&text[..text.len() - text.trim_start().len()]);
        self.markup(&format!("[{}]({destination})", escape(&label)));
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
        // At the start of a line, "-", "#" and "1." open a block.
        let line = escape(pending.trim_start());
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &line[..line.len() - rest.len()];
        let opens_block = match digits {
            "" => rest.starts_with(['-', '+', '=', '#', '>', ':']),
            _ => rest.starts_with(['.', ')']) && rest[1..].chars().next().is_none_or(|c| c == ' '),
        };
        self.markdown.extend([digits, if opens_block { "\\" } else { "" }, rest]);
    }
}

/// Escapes what could be inline markup, and no more, since some clients show the Markdown as it is.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_special = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '|' | '~' => true,
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            '&' => !after.starts_with(' '),
            // Some renderers make links of bare mail addresses and of any scheme.
            '@' => before.ends_with(|c: char| !c.is_whitespace()),
            ':' => after.starts_with("//") && !before.ends_with("http") && !before.ends_with("https"),
            _ => false,
        };
        if is_special {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
