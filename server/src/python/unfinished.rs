//! The parts of a file that are still being typed, and that nothing should judge.

use std::ops::Range;

use super::edit;
use super::syntax::{Kind, Node, Tree};

/// The methods whose absence is a pitfall.
const AWAITED_METHODS: &[&str] =
    &["backward", "eval", "set_epoch", "step", "synchronize", "train", "unscale_", "zero_grad"];

#[derive(Default)]
pub(super) struct Unfinished {
    /// Apart and in order.
    statements: Vec<Range<usize>>,
}

impl Unfinished {
    /// Finds the top-level statements that hold an error. Recovery from one may cut a statement short and
    /// leave its indented rest at the top level, so each reaches to the next that is not indented.
    pub fn find(tree: &Tree) -> Self {
        let statements = tree.root().subtree().filter(|node| node.is(Kind::ExpressionStatement));
        let stubs = statements.filter(|statement| is_stub(*statement)).map(Node::range);
        let errors: Vec<_> = tree.errors.iter().cloned().chain(stubs).collect();
        if errors.is_empty() {
            return Self::default();
        }
        let source = &*tree.source;
        let is_unindented =
            |start: &usize| matches!(&source[edit::line_start(source, *start)..*start], "" | "\u{feff}");
        let starts: Vec<_> = tree.root().children().map(Node::start).filter(is_unindented).collect();
        let widen = |error: &Range<usize>| {
            // An error at the very start of a statement may be that the one before it lacks its end.
            let first = starts.partition_point(|start| *start < error.start);
            let next = starts.partition_point(|start| *start < error.end).max(first);
            let start = first.checked_sub(1).map_or(0, |index| starts[index]);
            start..starts.get(next).copied().unwrap_or(source.len())
        };
        let mut statements: Vec<_> = errors.iter().map(widen).collect();
        statements.sort_by_key(|range| range.start);
        statements.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Self { statements }
    }

    pub fn covers(&self, offset: usize) -> bool {
        let candidate = self.statements.partition_point(|range| range.end <= offset);
        self.statements.get(candidate).is_some_and(|range| range.contains(&offset))
    }
}

/// A statement such as `optimizer.zero_g` is valid Python, but only on its way to being a call.
/// At the top level it may be a notebook cell's output.
fn is_stub(statement: Node) -> bool {
    let Some(reference) = statement.first_child().filter(|it| it.is_reference()) else { return false };
    let is_start_of = |method: &&str| *method != reference.name() && method.starts_with(reference.name());
    statement.parent().is_some_and(|parent| parent.is(Kind::Block))
        && (reference.is(Kind::Identifier) || AWAITED_METHODS.iter().any(is_start_of))
}
