//! A post as its author typed it, to roughly the HTML that Discourse makes of it. Nothing here makes a post
//! safe: that is done to the HTML, as for any other post.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream};

use super::html::LONGEST_POST;
use crate::base::pattern::pattern;

pub(super) fn to_html(raw: &str) -> String {
    let raw = &raw[..raw.floor_char_boundary(LONGEST_POST)];
    let raw = pattern!(r"(?s)\[quote=.*?\[/quote\]").replace_all(raw, "");
    let raw = pattern!(r"(?m)^\[/?code\][ \r]*$").replace_all(&raw, "```");
    let strikes_out = raw.contains("</s>");
    let mut events = Vec::new();
    let mut is_in_code_or_link = false;
    for event in
        TextMergeStream::new(Parser::new_ext(&raw, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES))
    {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::Link { .. }) => is_in_code_or_link = true,
            Event::End(TagEnd::CodeBlock | TagEnd::Link) => is_in_code_or_link = false,
            _ => {}
        }
        match event {
            // Discourse keeps line breaks, and a pasted traceback needs them.
            Event::SoftBreak => events.push(Event::HardBreak),
            // Alone, it is a tokenizer's first token.
            Event::InlineHtml(tag) if &*tag == "<s>" && !strikes_out => events.push(Event::Text(tag)),
            Event::InlineHtml(tag) if !is_formatting(&tag) => events.push(Event::Text(tag)),
            Event::Text(text) if !is_in_code_or_link => push_with_links(&mut events, &text),
            event => events.push(event),
        }
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    html
}

/// Whether it is a tag that people format with, unlike the `<module>` of a traceback.
fn is_formatting(tag: &str) -> bool {
    pattern!(r"^</?(?:a|b|br|code|del|details|em|i|img|kbd|pre|s|strike|strong|sub|summary|sup)[\s/>]")
        .is_match(tag)
}

/// Makes a link of each bare web address in `text`.
fn push_with_links(events: &mut Vec<Event>, text: &str) {
    let text_event = |text: &str| Event::Text(text.to_owned().into());
    let mut done = 0;
    for address in pattern!(r#"https?://[^\s<>"]*[^\s<>"'.,:;!?)\]]"#).find_iter(text) {
        let link = Tag::Link {
            link_type: LinkType::Autolink,
            dest_url: address.as_str().to_owned().into(),
            title: "".into(),
            id: "".into(),
        };
        events.push(text_event(&text[done..address.start()]));
        events.extend([Event::Start(link), text_event(address.as_str()), Event::End(TagEnd::Link)]);
        done = address.end();
    }
    events.push(text_event(&text[done..]));
}

#[cfg(test)]
mod tests {
    use crate::threads::{Address, html};

    #[track_caller]
    fn check(raw: &str, expect: &str) {
        assert_eq!(html::to_markdown(&super::to_html(raw), &Address::pytorch().root()), expect);
    }

    #[test]
    fn it_reads_as_on_the_forum() {
        check("File a.py, in <module>\nKeyError: '<s>'", "File a.py, in \\<module>  \nKeyError: '\\<s>'");
        check("~~Retain.~~ <s>Clone.</s> Detach.", "(struck out: Retain.) (struck out: Clone.) Detach.");
        check(
            "[quote=\"ana, post:1\"]\nWhy?\n[/quote]\n[code]\nif a<b:\n    c()\n[/code]",
            "```\nif a<b:\n    c()\n```",
        );
        check("See https://a.example/b_c.", "See [https://a.example/b_c](https://a.example/b_c).");
    }

    #[test]
    fn it_is_as_untrusted_as_html() {
        check("![a|9x9](upload://a.png) [run](command:quit)\n\n<script>alert(1)</script>", "(image) run");
    }
}
