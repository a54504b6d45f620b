//! A post's HTML to Markdown. Text, code and web links are kept. An image, a video or a preview becomes a
//! link to it, and a quotation from the same thread is dropped.

use std::borrow::Cow;

use regex::Captures;
use scraper::{ElementRef, Html, Node};
use url::Url;

use super::markup::{self, Paragraph};
use crate::base::pattern::pattern;

/// Raise this when the Markdown changes in a way that matters: sync then fetches the stored threads again.
pub(super) const CONVERSION: u8 = 1;
/// In bytes of HTML. Discourse allows 32,000 characters by default, and deep nesting parses in quadratic time.
pub(super) const LONGEST_POST: usize = 200_000;
pub(super) const OVERLONG_NOTICE: &str = "kept only the first 200 kB of a post";
/// Below this depth only the text is kept, which bounds the recursion.
const DEEPEST_ELEMENT: usize = 40;

pub(super) fn to_markdown(html: &str, forum: &Url) -> String {
    let document = Html::parse_fragment(&escape_inside_code(&html[..html.floor_char_boundary(LONGEST_POST)]));
    let markdown = Writer::write(&document, forum, Quotations::Dropped);
    // A post that only quotes another points to it as the answer.
    if markdown.is_empty() { Writer::write(&document, forum, Quotations::Kept) } else { markdown }
}

pub(super) fn to_text(html: &str) -> String {
    text_of(Html::parse_fragment(&html[..html.floor_char_boundary(LONGEST_POST)]).root_element())
}

/// Some exports have lost the escaping inside code, where `<class 'int'>` and `a<b` would vanish as tags.
fn escape_inside_code(html: &str) -> Cow<'_, str> {
    let code_pattern = pattern!(r"(?s)<code(?: [^<>]*)?>.*?</code>");
    let bracket_pattern = pattern!(r"</?(?:code|span|br|a|mark|ol|li)(?: [a-z-]+=[^<>]*| ?/)?>|<");
    code_pattern.replace_all(html, |code: &Captures| {
        let escape = |tag: &Captures| if &tag[0] == "<" { "&lt;".to_owned() } else { tag[0].to_owned() };
        bracket_pattern.replace_all(&code[0], escape).into_owned()
    })
}

struct Writer<'a> {
    forum: &'a Url,
    quotations: Quotations,
    markdown: String,
    paragraph: Paragraph,
    place: Place,
}

/// What becomes of text that is quoted from another post of the same thread.
#[derive(Clone, Copy, PartialEq)]
enum Quotations {
    Dropped,
    Kept,
}

/// What the next paragraph stands in.
#[derive(Default)]
struct Place {
    quotes: usize,
    lists: usize,
    /// The marker of a list item whose first paragraph is still to come.
    marker: Option<String>,
    follows_item: bool,
}

impl Writer<'_> {
    fn write(document: &Html, forum: &Url, quotations: Quotations) -> String {
        let (markdown, paragraph, place) = Default::default();
        let mut writer = Writer { forum, quotations, markdown, paragraph, place };
        writer.children(document.root_element(), 0);
        writer.end_paragraph();
        writer.markdown
    }

    fn children(&mut self, parent: ElementRef, depth: usize) {
        for node in parent.children() {
            match (node.value(), ElementRef::wrap(node)) {
                (Node::Text(text), _) => self.paragraph.text(text),
                (_, Some(element)) if is_dropped(element) => {}
                (_, Some(element)) if depth < DEEPEST_ELEMENT => self.element(element, depth + 1),
                (_, Some(element)) => self.paragraph.text(&text_of(element)),
                _ => {}
            }
        }
    }

    fn element(&mut self, element: ElementRef, depth: usize) {
        let is_plain = || element.child_elements().next().is_none();
        if let Some(media) = Media::of(element) {
            self.paragraph.text(" ");
            self.link(media.label, media.address);
            return self.paragraph.text(" ");
        }
        match element.value().name() {
            "aside" if has_class(element, "onebox") => self.preview(element),
            "aside" if has_class(element, "quote") => self.quotation(element, depth),
            "s" | "del" | "strike" => self.struck_out(element),
            "pre" => self.code_block(element),
            "code" | "kbd" | "tt" => self.paragraph.code(&text_of(element)),
            "br" => self.paragraph.line_break(),
            "img" => self.paragraph.text(element.attr("alt").unwrap_or_default()),
            "a" if !is_mention(element) => self.link(&text_of(element), element.attr("href")),
            "strong" | "b" if is_plain() => self.paragraph.emphasis(&text_of(element), "**"),
            "em" | "i" if is_plain() => self.paragraph.emphasis(&text_of(element), "*"),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.end_paragraph();
                self.paragraph.emphasis(text_of(element).trim(), "**");
                self.end_paragraph();
            }
            "ul" | "ol" => self.list(element, depth),
            "blockquote" => {
                self.end_paragraph();
                self.place.quotes += 1;
                self.block(element, depth);
                self.place.quotes -= 1;
            }
            "tr" => {
                for (column, cell) in element.child_elements().enumerate() {
                    self.paragraph.text(if column > 0 { " · " } else { "" });
                    self.children(cell, depth);
                }
                self.paragraph.line_break();
            }
            "p" | "div" | "details" | "summary" | "table" | "hr" | "li" | "dt" | "dd" => {
                self.block(element, depth)
            }
            _ => self.children(element, depth),
        }
    }

    fn block(&mut self, element: ElementRef, depth: usize) {
        self.end_paragraph();
        self.children(element, depth);
        self.end_paragraph();
    }

    fn list(&mut self, list: ElementRef, depth: usize) {
        self.end_paragraph();
        let start: u16 = list.attr("start").and_then(|start| start.parse().ok()).unwrap_or(1);
        // One level of indentation at most: four spaces would make an item code.
        let indent = if self.place.lists > 0 { "   " } else { "" };
        self.place.lists += 1;
        for (number, item) in
            (u32::from(start)..).zip(list.child_elements().filter(|item| !is_dropped(*item)))
        {
            let is_ordered = list.value().name() == "ol";
            self.place.marker =
                Some(if is_ordered { format!("{indent}{number}. ") } else { format!("{indent}- ") });
            self.children(item, depth);
            self.end_paragraph();
        }
        self.place.lists -= 1;
        self.place.marker = None;
        self.place.follows_item &= self.place.lists > 0;
    }

    fn code_block(&mut self, pre: ElementRef) {
        self.end_paragraph();
        let classes = pre.child_elements().flat_map(|code| code.value().classes());
        let language = classes
            .filter_map(|class| class.strip_prefix("lang-").or(class.strip_prefix("language-")))
            .find(|name| !["auto", "nohighlight", "plaintext"].contains(name))
            .filter(|name| name.len() < 20 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '+'));
        let block = markup::code_block(&text_of(pre), language.unwrap_or_default());
        self.push_block(&block, "\n\n");
        self.place.follows_item = false;
    }

    /// The address is all that the author wrote; the rest of a preview is copied from that page.
    fn preview(&mut self, aside: ElementRef) {
        let first_link = || aside.descendent_elements().find_map(|element| element.attr("href"));
        if let Some(address) = aside.attr("data-onebox-src").or_else(first_link) {
            self.end_paragraph();
            self.link(address, Some(address));
            self.end_paragraph();
        }
    }

    /// Discourse writes a pasted link to another topic, too, as a quotation: one with no author.
    fn quotation(&mut self, aside: ElementRef, depth: usize) {
        let title = aside.child_elements().find(|child| has_class(*child, "title"));
        let other_topic = title.and_then(|title| descendant(title, "a"));
        let keeps_text = match other_topic {
            Some(_) => aside.attr("data-username").is_some(),
            None => aside.attr("data-post").is_none() || self.quotations == Quotations::Kept,
        };
        if let Some(link) = other_topic {
            self.end_paragraph();
            self.link(&text_of(link), link.attr("href"));
            self.end_paragraph();
        }
        if let Some(text) = descendant(aside, "blockquote")
            && keeps_text
        {
            self.element(text, depth);
        }
    }

    /// In words, since a terminal shows no line through text.
    fn struck_out(&mut self, element: ElementRef) {
        let text = markup::one_line(&text_of(element));
        if !text.is_empty() {
            self.paragraph.text(&format!("(struck out: {text})"));
        }
    }

    fn link(&mut self, text: &str, href: Option<&str>) {
        match href.and_then(|href| self.forum.join(href).ok()) {
            Some(target) => self.paragraph.link(text, &target),
            None => self.paragraph.text(text),
        }
    }

    fn end_paragraph(&mut self) {
        let paragraph = std::mem::take(&mut self.paragraph).finish();
        if paragraph.is_empty() {
            return;
        }
        let quote = if self.place.quotes > 0 { "> " } else { "" };
        let marker = self.place.marker.take().unwrap_or_default();
        let lines = paragraph.replace('\n', &format!("\n{quote}{}", " ".repeat(marker.len())));
        let is_item = !marker.is_empty();
        let separator = if is_item && self.place.follows_item { "\n" } else { "\n\n" };
        self.push_block(&format!("{quote}{marker}{lines}"), separator);
        self.place.follows_item = is_item;
    }

    fn push_block(&mut self, block: &str, separator: &str) {
        if !block.is_empty() {
            self.markdown.extend([if self.markdown.is_empty() { "" } else { separator }, block]);
        }
    }
}

/// An image or a video, which is never fetched or shown.
struct Media<'a> {
    label: &'static str,
    address: Option<&'a str>,
}

impl<'a> Media<'a> {
    fn of(element: ElementRef<'a>) -> Option<Self> {
        let source = || element.descendent_elements().find_map(|inner| inner.attr("src"));
        let holds_an_image = || descendant(element, "img").is_some() && text_of(element).trim().is_empty();
        let (label, address) = match element.value().name() {
            "a" if has_class(element, "video-thumbnail") => ("(video)", element.attr("href")),
            "a" if has_class(element, "lightbox") || holds_an_image() => ("(image)", element.attr("href")),
            "img" if !has_class(element, "emoji") => ("(image)", source()),
            "video" => ("(video)", source()),
            "audio" => ("(sound)", source()),
            "iframe" => ("(embedded video or page)", source()),
            _ => ("(video)", Some(element.attr("data-video-src")?)),
        };
        Some(Media { label, address })
    }
}

/// The class `meta` holds an image's file name and size.
fn is_dropped(element: ElementRef) -> bool {
    let is_invisible =
        ["script", "style", "svg", "object", "template", "noscript"].contains(&element.value().name());
    is_invisible || has_class(element, "meta")
}

fn is_mention(link: ElementRef) -> bool {
    ["mention", "mention-group", "hashtag", "hashtag-cooked"].iter().any(|class| has_class(link, class))
}

fn descendant<'a>(parent: ElementRef<'a>, name: &str) -> Option<ElementRef<'a>> {
    parent.descendent_elements().find(|element| element.value().name() == name)
}

fn has_class(element: ElementRef, class: &str) -> bool {
    element.attr("class").is_some_and(|classes| classes.split_ascii_whitespace().any(|name| name == class))
}

fn text_of(element: ElementRef) -> String {
    let pieces = element.descendants().map(|node| match node.value() {
        Node::Text(text) => &**text,
        Node::Element(element) if element.name() == "br" => "\n",
        _ => "",
    });
    pieces.collect()
}

#[cfg(test)]
mod tests;
