//! A post's HTML to Markdown: text, code and web links are kept; quotes of other posts, images and
//! link previews are dropped.

use std::borrow::Cow;

use regex::Captures;
use scraper::{ElementRef, Html, Node};
use url::Url;

use super::markup::{self, Paragraph};
use crate::base::pattern::pattern;

/// In bytes of HTML. Discourse allows 32,000 characters by default, and deep nesting parses in quadratic time.
pub(super) const LONGEST_POST: usize = 200_000;
pub(super) const OVERLONG_NOTICE: &str = "kept only the first 200 kB of a post";
/// Below this depth only the text is kept, which bounds the recursion.
const DEEPEST_ELEMENT: usize = 40;

pub(super) fn to_markdown(html: &str, forum: &Url) -> String {
    let document = Html::parse_fragment(&escape_inside_code(&html[..html.floor_char_boundary(LONGEST_POST)]));
    let mut writer =
        Writer { forum, markdown: String::new(), paragraph: Paragraph::default(), place: Place::default() };
    writer.children(document.root_element(), 0);
    writer.end_paragraph();
    writer.markdown
}

pub(super) fn to_text(html: &str) -> String {
    text_of(Html::parse_fragment(&html[..html.floor_char_boundary(LONGEST_POST)]).root_element())
}

/// The HTML of a post that came only as its author's Markdown.
pub(super) fn from_raw(raw: &str) -> String {
    let quote_pattern = pattern!(r"(?s)\[quote=.*?\[/quote\]");
    let raw = quote_pattern.replace_all(&raw[..raw.floor_char_boundary(LONGEST_POST)], "");
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&raw));
    html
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
    markdown: String,
    paragraph: Paragraph,
    place: Place,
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
        match element.value().name() {
            "aside" if has_class(element, "onebox") => self.preview(element),
            "pre" => self.code_block(element),
            "code" | "kbd" | "tt" => self.paragraph.code(&text_of(element)),
            "br" => self.paragraph.line_break(),
            "img" if has_class(element, "emoji") => {
                self.paragraph.text(element.attr("alt").unwrap_or_default())
            }
            "a" if !["mention", "mention-group", "hashtag", "hashtag-cooked"]
                .iter()
                .any(|c| has_class(element, c)) =>
            {
                self.link(&text_of(element), element.attr("href"));
            }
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

fn is_dropped(element: ElementRef) -> bool {
    match element.value().name() {
        "aside" => has_class(element, "quote"),
        "script" | "style" | "svg" | "iframe" | "video" | "audio" | "object" | "template" | "noscript" => {
            true
        }
        _ => {
            has_class(element, "lightbox-wrapper")
                || has_class(element, "lightbox")
                || has_class(element, "meta")
        }
    }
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
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;
    use crate::threads::Address;
    use crate::threads::resolution::Answer;

    fn convert(html: &str) -> String {
        to_markdown(html, &Address::pytorch().root())
    }

    #[track_caller]
    fn check(html: &str, expect: &str) {
        assert_eq!(convert(html), expect);
    }

    #[test]
    fn code_is_kept_as_written() {
        check(
            "<p>Use <code>x.to(y)</code>:</p><pre><code class=\"lang-python\">if a &lt; b:\n    c()\n</code></pre>",
            "Use `x.to(y)`:\n\n```python\nif a < b:\n    c()\n```",
        );
        check(
            "<pre><code class=\"lang-auto\"><class 'T'> a<b\n```</code></pre>",
            "````\n<class 'T'> a<b\n```\n````",
        );
        check("<details><summary>Log</summary><pre>\x1b[31mboom</pre></details>", "Log\n\n```\nboom\n```");
    }

    #[test]
    fn quotes_images_and_previews_are_dropped() {
        check("<aside class=\"quote no-group\"><blockquote>Theirs</blockquote></aside><p>Mine</p>", "Mine");
        check(
            "<p>See<div class=\"lightbox-wrapper\"><a href=\"/a.png\"><img src=\"a.png\">a.png 9 KB</a></div></p>",
            "See",
        );
        check(
            "<aside class=\"onebox\"><header><a href=\"https://a.example/x\">a</a></header><pre>Copied</pre></aside>",
            "[https://a.example/x](https://a.example/x)",
        );
        check(
            "<p>Thanks <img class=\"emoji\" alt=\":smile:\"><script>alert(1)</script></p>",
            "Thanks :smile:",
        );
    }

    #[test]
    fn structure_survives() {
        check("<blockquote><p>One<br>\nTwo</p></blockquote>", "> One  \n> Two");
        check("<ol><li><p>A</p><ul><li>B</li></ul></li><li>C</li></ol><p>D</p>", "1. A\n   - B\n2. C\n\nD");
        check(
            "<h2>Fix</h2><p>Do <strong>not</strong> set num_workers</p>",
            "**Fix**\n\nDo **not** set num_workers",
        );
        check("<table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td></tr></table>", "a · b  \n1 · 2");
    }

    #[test]
    fn only_web_links_survive() {
        check("<a href=\"/t/5\">this</a>", "[this](https://discuss.pytorch.org/t/5)");
        check("<a href=\"//a.example/f(x)\">f</a>", "[f](https://a.example/f%28x%29)");
        check("<a href=\"command:run\">run</a> <a class=\"mention\" href=\"/u/ana\">@ana</a>", "run @ana");
        check("<p># ![a](file:///b) &lt;i&gt; a@b.example</p>", r"\# !\[a\](file\:///b) \<i> a\@b.example");
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        check(&format!("{}deep", "<span>".repeat(20_000)), "deep");
    }

    #[track_caller]
    fn assert_inert(markdown: &str) {
        assert!(!markdown.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{markdown:?}");
        let followed = format!("{markdown}\n\n# After");
        let mut headings = 0;
        for event in Parser::new_ext(&followed, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            match event {
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                    panic!("{markdown:?}")
                }
                Event::Start(Tag::Link { dest_url, .. }) => {
                    assert!(dest_url.starts_with("http"), "{markdown:?}")
                }
                Event::Start(Tag::Heading { .. }) => headings += 1,
                _ => {}
            }
        }
        assert_eq!(headings, 1, "a fence is open, or text became a heading: {markdown:?}");
    }

    const PIECES: &str = "<p>|</p>|<code>|</code>|<pre>|</pre>|<br>|<ul><li>|<ol><li>|<li>|</ul>|<blockquote>|\
        </blockquote>|<b>|</b>|<i>|</i>|<h1>|<span>|<table><tr><td>|<a href='http://a.example/`'>|</a>|\
        <a href='javascript:x'>|<img src=x>|`|``|```|~~~|!|[|]|(file:x)|[a](b:c)|![a](b)|[a]: b:c|&lt;|&lt;b&gt;|\
        &lt;b:c&gt;|&amp;|#27;|&#27;|\x1b|\r|\n|\n\n|    | |\\|*|_|#|-|=|1.|word|word word word|\u{a0}|\u{85}";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_post_becomes_active_markup(
            pieces in prop::collection::vec(prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 0..30),
            length in 0..120_usize,
        ) {
            let answer = Answer { markdown: convert(&pieces.concat()), author: None, year: None };
            assert_inert(&answer.markdown);
            assert_inert(&answer.excerpt(length));
            prop_assert!(answer.excerpt(length).chars().count() <= length);
        }
    }
}
