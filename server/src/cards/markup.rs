//! Takes from a card's advice what could act on the reader's machine. A project's cards are untrusted.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::base::markdown;

/// Escaping one piece of markup can uncover another.
const MAX_ROUNDS: usize = 4;

/// With no control characters, and with images, HTML and links other than the web's shown as text.
pub(super) fn defused(advice: &str) -> String {
    let lines = advice.split('\n').map(|line| markdown::printable(&line.replace('\t', "    ")));
    let mut advice = lines.collect::<Vec<_>>().join("\n");
    // HTML, links and their definitions each need one of these, and most advice has none.
    if !["<", "](", "]:"].iter().any(|sign| advice.contains(sign)) {
        return advice;
    }
    for _ in 0..MAX_ROUNDS {
        // Editors read tables, in which a bar ends a piece of code, and the terminal does not.
        let mut active = active_markup(&advice, Options::ENABLE_TABLES);
        if active.is_empty() {
            active = active_markup(&advice, Options::empty());
        }
        if active.is_empty() {
            return advice;
        }
        for range in active.into_iter().rev() {
            let as_text = markdown::escape(&advice[range.clone()]);
            advice.replace_range(range, &as_text);
        }
    }
    markdown::escape(&advice)
}

fn is_web_address(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

/// In order, and without overlap.
fn active_markup(advice: &str, options: Options) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for (event, range) in Parser::new_ext(advice, options).into_offset_iter() {
        let is_active = match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => true,
            Event::Start(Tag::Link { dest_url, .. }) => !is_web_address(&dest_url),
            _ => false,
        };
        if is_active && ranges.last().is_none_or(|last| last.end <= range.start) {
            // A line of HTML ends with its break, which must stay one.
            let length = advice[range.clone()].trim_end().len();
            ranges.push(range.start..range.start + length);
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ordinary_advice_is_untouched() {
        let advice =
            "**Fix:** see [this](https://a.test/b), `<b>` and [8, 3].\n\n```html\n<img src=x>\n```\n- a < b";
        assert_eq!(defused(advice), advice);
    }

    #[test]
    fn active_markup_becomes_text() {
        for advice in [
            "![p](http://a.test/p.png)",
            "[run](command:quit)",
            "[run][x]\n\n[x]: vscode://a/b",
            "<file:///etc/hosts>",
            "a <img src=x> b",
            "[![p](http://a.test/p.png)](https://a.test)",
            "| a | b |\n|---|---|\n| `x | <img src=x> ` |",
        ] {
            assert!(!active_markup(advice, Options::ENABLE_TABLES).is_empty(), "{advice}");
            assert!(active_markup(&defused(advice), Options::ENABLE_TABLES).is_empty(), "{advice}");
        }
        assert_eq!(defused("a\x1b[2J\u{202e}b\n<div>\nc"), "a[2Jb\n\\<div>\nc");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn nothing_active_is_left(advice in r"(!\[|\[|\]|\(command:x\)|<b>|<|>|`|\\|\n|\||-|: a:b| |é){0,24}") {
            let defused = defused(&advice);
            prop_assert!(active_markup(&defused, Options::ENABLE_TABLES).is_empty());
            prop_assert!(active_markup(&defused, Options::empty()).is_empty());
        }
    }
}
