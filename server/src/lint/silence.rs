//! The comments that switch rules off: `# torchmedic: ignore[id, ...]` and `ignore-file[id, ...]`.

use std::ops::Range;

use super::Pitfall;
use crate::python::edit;
use crate::python::syntax::{Kind, Node, Tree};

pub(super) struct Silence<'a>(Vec<Directive<'a>>);

struct Directive<'a> {
    range: Range<usize>,
    /// The text between the brackets. Without it, every rule is off.
    cards: Option<&'a str>,
}

impl<'a> Silence<'a> {
    pub fn read(tree: &'a Tree) -> Self {
        Self(tree.comments.iter().filter_map(|comment| Directive::read(tree, comment)).collect())
    }

    pub fn covers(&self, pitfall: &Pitfall) -> bool {
        self.0.iter().any(|directive| {
            directive.range.contains(&pitfall.place.range.start)
                && directive
                    .cards
                    .is_none_or(|cards| cards.split(',').any(|card| card.trim() == pitfall.card))
        })
    }
}

impl<'a> Directive<'a> {
    fn read(tree: &'a Tree, comment: &Range<usize>) -> Option<Self> {
        // It may share the comment with another tool's, as in `# noqa # torchmedic: ignore`.
        let rest = tree.source.get(comment.clone())?.split('#').find_map(|part| {
            part.trim_start().strip_prefix("torchmedic:")?.trim_start().strip_prefix("ignore")
        })?;
        let (range, rest) = match rest.strip_prefix("-file") {
            Some(rest) => (0..tree.source.len(), rest),
            None => (reach(tree, comment), rest),
        };
        let cards = match rest.trim_start().strip_prefix('[') {
            Some(list) => Some(list.split_once(']')?.0),
            None if rest.starts_with(|c: char| c.is_alphanumeric() || c == '-') => return None,
            None => None,
        };
        Some(Self { range, cards })
    }
}

/// The comment's line, or the next line of code if it stands alone, widened to whole simple statements.
fn reach(tree: &Tree, comment: &Range<usize>) -> Range<usize> {
    let source = &*tree.source;
    let mut line = edit::line_start(source, comment.start)..comment.end;
    while line.end < source.len() && source[line.clone()].trim_start().starts_with('#') {
        let next = source.len() - source[line.end..].trim_start().len();
        line = next..edit::line_end(source, next);
    }
    let on_line = |node: &Node| node.start() < line.end && line.start < node.end();
    let innermost = std::iter::successors(Some(tree.root()), |node| node.children().find(on_line));
    match innermost.into_iter().find(|node| {
        matches!(
            node.kind(),
            Kind::Assignment | Kind::AugmentedAssignment | Kind::ExpressionStatement | Kind::Return
        )
    }) {
        Some(statement) => statement.start().min(line.start)..statement.end().max(line.end),
        None => line,
    }
}
