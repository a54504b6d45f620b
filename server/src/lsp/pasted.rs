//! Finds the card for an error that was pasted into a Python comment, a Markdown file or notes in plain text.

use std::sync::Arc;

use tower_lsp::lsp_types::Position;

use super::checks::MAX_PROGRAM_BYTES;
use super::document::Kind;
use super::text::Text;
use crate::base::pattern::pattern;
use crate::lint;
use crate::render::Finding;
use crate::workspace::engine::Engine;

/// How far above and below the pointer a pasted traceback is looked for.
const REACH_LINES: usize = 100;

pub(super) struct Prose {
    pub(super) kind: Kind,
    pub(super) text: Arc<Text>,
    pub(super) engine: Arc<Engine>,
}

impl Prose {
    pub(super) fn finding_at(&self, position: Position) -> Option<Finding> {
        let line = position.line as usize;
        if self.kind == Kind::Prose {
            let markers = pattern!(r"^(?:\s*> ?)*(?:\s*(?:[-*+]|\d+\.|#+) )?");
            let prose = |index| {
                let text = self.text.line(index);
                let text = &text[markers.find(text).map_or(0, |found| found.end())..];
                Some(text).filter(|text| !text.trim().is_empty() && !text.trim_start().starts_with("```"))
            };
            return self.around(line, prose);
        }
        // Most hovers are on code, and need no parse.
        let (start, pointer) = (self.text.line_start(line), self.text.offset(position));
        let hash = start + self.text.line(line).find('#')?;
        let source =
            Some(self.text.as_str()).filter(|source| hash <= pointer && source.len() <= MAX_PROGRAM_BYTES)?;
        let comment = |index: usize| {
            let text = self.text.line(index);
            let comment =
                if index == line { text.split_once('#')?.1 } else { text.trim_start().strip_prefix('#')? };
            Some(comment.strip_prefix(' ').unwrap_or(comment))
        };
        let finding = self.around(line, comment)?;
        lint::comments(source)
            .iter()
            .any(|comment| (comment.start..=comment.end).contains(&pointer))
            .then_some(finding)
    }

    /// `prose` gives a line without its markers, or `None` where the pasted block ends.
    fn around<'a>(&self, line: usize, prose: impl Fn(usize) -> Option<&'a str>) -> Option<Finding> {
        let own = prose(line)?;
        let mut block: Vec<&str> = (0..line).rev().take(REACH_LINES).map_while(&prose).collect();
        block.reverse();
        let number = block.len() as u64 + 1;
        block.extend((line..self.text.line_count()).take(REACH_LINES).map_while(&prose));
        let find = |text: &str, number: u64| {
            let findings = self.engine.diagnose_text("", text).findings;
            findings.into_iter().find(|finding| {
                finding
                    .extents
                    .iter()
                    .any(|extent| (extent.start.line.0..=extent.end.line.0).contains(&number))
            })
        };
        let mut inline_code = own.split('`').skip(1).step_by(2);
        find(&block.join("\n"), number).or_else(|| inline_code.find_map(|code| find(code, 1)))
    }
}
