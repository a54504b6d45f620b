use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::*;
use crate::threads::Address;
use crate::threads::{excerpt, raw};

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
fn a_quotation_is_dropped_only_where_the_thread_has_its_text() {
    let aside = |attributes, title| {
        format!(
            "<aside class='quote' {attributes}><div class='title'><img>{title}</div><blockquote>Theirs</blockquote></aside>"
        )
    };
    let same_thread = aside("data-username='ana' data-post='1'", "ana:");
    check(&format!("{same_thread}<p>Mine</p>"), "Mine");
    check(&same_thread, "> Theirs");
    let title = "<a href='/t/nan/5'>Loss is NaN</a> <a class='badge-category' href='/c/1'>vision</a>";
    let link = "[Loss is NaN](https://discuss.pytorch.org/t/nan/5)";
    check(&format!("<p>See</p>{}", aside("data-post='1'", title)), &format!("See\n\n{link}"));
    check(&aside("data-username='ana' data-post='1'", title), &format!("{link}\n\n> Theirs"));
}

#[test]
fn struck_out_text_is_no_advice() {
    check("<p><s>Set <code>retain_graph</code>.</s> Detach.</p>", "(struck out: Set retain_graph.) Detach.");
    check("<del><pre>bad()</pre></del><pre>good()</pre>", "(struck out: bad())\n\n```\ngood()\n```");
}

#[test]
fn images_videos_and_previews_become_links() {
    check(
        "<p>See<div class='lightbox-wrapper'><a class='lightbox' href='//a.example/a.png'><img src='b.png'>\
         <div class='meta'>a.png 9 KB</div></a></div></p>",
        "See\n\n[(image)](https://a.example/a.png)",
    );
    check("<p>Like<img src='data:image/png,x'>this</p>", "Like (image) this");
    for video in [
        "<video><source src='//a.example/v'></video>",
        "<div data-video-src='//a.example/v'></div>",
        "<a class='video-thumbnail' href='//a.example/v'><img src='b.png'></a>",
    ] {
        check(video, "[(video)](https://a.example/v)");
    }
    check(
        "<aside class=\"onebox\"><header><a href=\"https://a.example/x\">a</a></header><pre>Copied</pre></aside>",
        "[https://a.example/x](https://a.example/x)",
    );
    check("<p>Thanks <img class=\"emoji\" alt=\":smile:\"><script>alert(1)</script></p>", "Thanks :smile:");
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
    <a href='javascript:x'>|<img src=x>|<s>|<aside class='quote'><div class='title'>|<video src=x>|`|``|```|~~~|!|[|]|(file:x)|[a](b:c)|![a](b)|[a]: b:c|&lt;|&lt;b&gt;|\
    &lt;b:c&gt;|&amp;|#27;|&#27;|\x1b|\r|\n|\n\n|    | |\\|*|_|#|-|=|1.|word|word word word|\u{a0}|\u{85}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_post_becomes_active_markup(
        pieces in prop::collection::vec(prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 0..30),
        length in 0..120_usize,
    ) {
        let post = pieces.concat();
        for markdown in [convert(&post), convert(&raw::to_html(&post))] {
            let excerpt = excerpt(&markdown, length);
            assert_inert(&markdown);
            assert_inert(&excerpt);
            prop_assert!(excerpt.chars().count() <= length);
        }
    }
}
