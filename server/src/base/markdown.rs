//! Keeps foreign text from becoming markup, and turns Markdown into text for a terminal or a plain hover.

use anstyle::{AnsiColor, Style};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use unicode_width::UnicodeWidthStr;

/// `text` on one line, without the characters that steer a terminal or reorder what is shown.
pub(crate) fn printable(text: &str) -> String {
    let is_steering = |character| matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let spaced = text.chars().map(|character| if character.is_whitespace() { ' ' } else { character });
    spaced.filter(|&character| !character.is_control() && !is_steering(character)).collect()
}

/// At most `limit` characters of `text`, ending in an ellipsis if it was cut.
pub(crate) fn clipped(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Inline code, in which nothing is markup and no renderer looks for addresses.
pub(crate) fn code_span(text: &str) -> String {
    let text = printable(text);
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Ordinary text on one line. Only what could be markup is escaped, since some clients show Markdown as it is.
pub(crate) fn escape(text: &str) -> String {
    let text = printable(text);
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let before = &text[..at];
        let after = &text[at + character.len_utf8()..];
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '|' | '~' | '$' => true,
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            '&' => !after.starts_with(' '),
            '#' | '>' => before.trim_end().is_empty(),
            // Some renderers make links of bare addresses.
            '@' => !before.ends_with(' '),
            ':' => after.starts_with("//"),
            '.' => before.ends_with("www"),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

pub(crate) fn link(label: &str, url: &str) -> String {
    let mut target = String::with_capacity(url.len());
    for character in printable(url).chars() {
        match character {
            '(' | ')' | '<' | '>' | '`' | '\\' | '|' | '"' | ' ' => {
                target += &format!("%{:02X}", character as u8)
            }
            _ => target.push(character),
        }
    }
    // No renderer looks for an address inside a link.
    format!("[{}]({target})", escape(label).replace(r"\://", "://"))
}

/// With no styles and no wrapping.
pub(crate) fn to_plain_text(markdown: &str) -> String {
    anstream::adapter::strip_str(&to_terminal(markdown, usize::MAX)).to_string()
}

/// With colour codes, and prose wrapped to `width` columns.
pub(crate) fn to_terminal(markdown: &str, width: usize) -> String {
    let mut page = Page { width, ..Page::default() };
    for event in Parser::new(markdown) {
        page.add(event);
    }
    page.text.trim_end().to_owned()
}

const CODE: Style = AnsiColor::Cyan.on_default();
/// With the space and brackets that go with its address.
const USUAL_LABEL_WIDTH: usize = 24;
const ADDRESS: Style = AnsiColor::Blue.on_default().underline();

#[derive(Default)]
struct Page {
    text: String,
    width: usize,
    column: usize,
    margin: String,
    /// A space that is written only if the next word stays on this line.
    owes_space: bool,
    style: Style,
    in_code_block: bool,
    /// For each open list, the number of its next item.
    lists: Vec<Option<u64>>,
    /// The open link's address, and where its label starts in `text`.
    link: Option<(String, usize)>,
    at_item_start: bool,
}

impl Page {
    fn add(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(code) if self.in_code_block => code.lines().for_each(|line| {
                self.word(&format!("    {}", printable(&line.replace('\t', "    "))), CODE);
                self.end_line();
            }),
            Event::Code(code) => self.word(&format!("`{}`", printable(&code)), CODE),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                for (index, word) in printable(&text).split(' ').enumerate() {
                    self.owes_space |= index > 0;
                    self.word(word, self.style);
                }
            }
            Event::SoftBreak => self.owes_space = true,
            Event::HardBreak => self.end_line(),
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock => self.start_block(),
            Tag::Heading { .. } => {
                self.start_block();
                self.style = Style::new().bold();
            }
            Tag::CodeBlock(_) => {
                self.start_block();
                self.in_code_block = true;
            }
            Tag::BlockQuote(_) => {
                self.start_block();
                self.margin.push_str("> ");
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                self.end_line();
                let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                self.word(&number.map_or("- ".to_owned(), |number| format!("{number}. ")), Style::new());
                self.margin.push_str("  ");
                self.at_item_start = true;
            }
            Tag::Strong => self.style = Style::new().bold(),
            Tag::Link { dest_url, .. } => {
                let would_be_split = self.column + USUAL_LABEL_WIDTH + dest_url.width() > self.width;
                if would_be_split && self.owes_space {
                    self.end_line();
                }
                self.link = Some((printable(&dest_url), self.text.len()));
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::CodeBlock => self.in_code_block = false,
            TagEnd::BlockQuote(_) | TagEnd::Item => self.margin.truncate(self.margin.len() - 2),
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Strong | TagEnd::Heading(_) => self.style = Style::new(),
            TagEnd::Link => {
                if let Some((address, _)) =
                    self.link.take().filter(|(address, label)| !self.text[*label..].contains(address))
                {
                    self.owes_space = true;
                    self.word(&format!("<{address}>"), ADDRESS);
                }
            }
            _ => {}
        }
    }

    fn word(&mut self, word: &str, style: Style) {
        if word.is_empty() {
            return;
        }
        if self.owes_space && self.column + 1 + word.width() > self.width {
            self.end_line();
        }
        let lead = if self.column == 0 { self.margin.as_str() } else { &" "[..usize::from(self.owes_space)] };
        self.text.push_str(&format!("{lead}{style}{word}{style:#}"));
        self.column += lead.len() + word.width();
        (self.owes_space, self.at_item_start) = (false, false);
    }

    fn end_line(&mut self) {
        if self.column > 0 {
            self.text.push('\n');
        }
        (self.column, self.owes_space) = (0, false);
    }

    fn start_block(&mut self) {
        if self.at_item_start {
            return;
        }
        self.end_line();
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "`` ![x](http://a.test/x.png) <b>[run](command:quit)</b> **b** \\ \x1b[2J\n# h `";

    #[test]
    fn foreign_text_stays_text() {
        for markdown in [code_span(HOSTILE), escape(HOSTILE)] {
            let is_text = |event: &Event| matches!(event, Event::Text(_) | Event::Code(_));
            assert_eq!(Parser::new(&markdown).filter(|event| !is_text(event)).count(), 2, "only a paragraph");
            assert!(to_plain_text(&markdown).contains(&printable(HOSTILE)));
        }
    }

    #[test]
    fn renders_lists_code_and_links_within_the_width() {
        let markdown = "**Fix:** use `a b` now.\n\n```python\nif x:\n    y\n```\n\nAlso\n- one two three four\n- [doc](https://a.test)";
        let text = anstream::adapter::strip_str(&to_terminal(markdown, 16)).to_string();
        let expected = "Fix: use `a b`\nnow.\n\n    if x:\n        y\n\nAlso\n- one two three\n  four\n- doc\n  <https://a.test>";
        assert_eq!(text, expected);
    }
}
