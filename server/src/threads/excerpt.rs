//! Cuts a post to fit, so that what is left is still well-formed.

use pulldown_cmark::{Event, Parser, TagEnd};

/// Stands where text was left out.
const GAP: &str = "…";

/// The opening of a post in at most `max_chars` characters. The first code block is usually the
/// fix, so text before it gives way to it.
pub(crate) fn excerpt(markdown: &str, max_chars: usize) -> String {
    if length(markdown) <= max_chars {
        return markdown.to_owned();
    }
    let blocks = blocks(markdown);
    let gap = length(GAP) + 2;
    let Some(room) = max_chars.checked_sub(gap) else { return String::new() };
    let mut kept = opening(&blocks, room);
    if let Some(code) = blocks.iter().position(|block| fence(block).is_some()).filter(|&at| at >= kept.len())
    {
        let for_code = length(blocks[code]).min(room * 2 / 3);
        let mut with_code = opening(&blocks[..code], room.saturating_sub(for_code + 2 + gap));
        if with_code.len() < code {
            with_code.push(GAP.to_owned());
        }
        let used: usize = with_code.iter().map(|block| length(block) + 2).sum();
        let rest = opening(&blocks[code..], room.saturating_sub(used));
        if !rest.is_empty() {
            kept = [with_code, rest].concat();
        }
    }
    if !kept.last().is_some_and(|block| block.ends_with(GAP)) {
        kept.push(GAP.to_owned());
    }
    kept.join("\n\n")
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// The backticks that open `block`, if it is code.
fn fence(block: &str) -> Option<&str> {
    let fence = &block[..block.len() - block.trim_start_matches('`').len()];
    (fence.len() >= 3).then_some(fence)
}

fn blocks(mut markdown: &str) -> Vec<&str> {
    let mut blocks = Vec::new();
    while !markdown.is_empty() {
        let closing = fence(markdown).and_then(|fence| markdown.find(&format!("\n{fence}"))).unwrap_or(0);
        let end = markdown[closing..].find("\n\n").map_or(markdown.len(), |at| closing + at);
        blocks.push(&markdown[..end]);
        markdown = markdown[end..].trim_start_matches('\n');
    }
    blocks
}

/// The whole blocks that fit in `room`, or the start of the first if not even that one does.
fn opening(blocks: &[&str], mut room: usize) -> Vec<String> {
    let mut kept = Vec::new();
    for block in blocks {
        if length(block) > room {
            if kept.is_empty() {
                kept.extend(match fence(block) {
                    Some(fence) => start_of_code(block, fence, room),
                    None => start_of_text(block, room),
                });
            }
            break;
        }
        kept.push((*block).to_owned());
        room = room.saturating_sub(length(block) + 2);
    }
    kept
}

fn start_of_code(block: &str, fence: &str, room: usize) -> Option<String> {
    let (limit, _) = block.char_indices().nth(room.checked_sub(fence.len() + 1)?)?;
    let lines = &block[..block[..limit].rfind('\n')?];
    lines.contains('\n').then(|| format!("{lines}\n{fence}"))
}

/// Cuts at a space in plain text, since half a code span or half a link would be read as other markup.
fn start_of_text(block: &str, room: usize) -> Option<String> {
    let (limit, _) = block.char_indices().nth(room.checked_sub(length(GAP) + 1)?)?;
    let (mut open_spans, mut cut) = (0, None);
    for (event, range) in Parser::new(block).into_offset_iter().take_while(|(_, range)| range.start < limit) {
        match event {
            Event::Start(tag) if is_span(tag.to_end()) => open_spans += 1,
            Event::End(tag) if is_span(tag) => open_spans -= 1,
            Event::Text(_) if open_spans == 0 => {
                cut = block[range.start..range.end.min(limit)].rfind(' ').map(|at| range.start + at).or(cut);
            }
            _ => {}
        }
    }
    cut.map(|cut| format!("{} {GAP}", &block[..cut]))
}

fn is_span(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Link | TagEnd::Emphasis | TagEnd::Strong)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(markdown: &str, max_chars: usize, expect: &str) {
        assert_eq!(excerpt(markdown, max_chars), expect);
    }

    #[test]
    fn cuts_between_blocks() {
        check("One.\n\nTwo.", 10, "One.\n\nTwo.");
        check("One.\n\n```\na\n\nb\n```\n\nA long goodbye.", 25, "One.\n\n```\na\n\nb\n```\n\n…");
    }

    #[test]
    fn text_gives_way_to_code() {
        check(
            "Cause.\n\nA very long digression on it.\n\n```\nfix()\n```",
            35,
            "Cause.\n\n…\n\n```\nfix()\n```\n\n…",
        );
    }

    #[test]
    fn long_code_is_cut_at_a_line_and_closed() {
        check(
            "Try:\n\n```py\nfirst()\nsecond()\nthird()\nfourth()\n```",
            40,
            "Try:\n\n```py\nfirst()\nsecond()\n```\n\n…",
        );
    }

    #[test]
    fn a_long_paragraph_is_cut_outside_code_and_links() {
        check("Call it as `f(a, <b>, c)` every time", 26, "Call it as …");
        check("Do read [the long manual](https://a.example) first", 26, "Do read …");
    }
}
