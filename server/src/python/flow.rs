//! The order in which a function's statements can run, with `continue`, `break`, `return` and `try`.
//!
//! The graph of control flow is never built: the tree says what can follow a statement. An exception that
//! nothing in the function catches ends the run, so it is no path.

use rustc_hash::FxHashSet;

use super::syntax::{Field, Kind, Node};

/// A search that takes more statements than this gives the cautious answer.
const MAX_STATEMENTS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Next<'a> {
    /// A simple statement, or the head of a compound one.
    Statement(Node<'a>),
    /// The end of the function or file.
    Exit,
}

impl<'a> Node<'a> {
    /// The outermost part of the code that cannot get past this node without running it.
    pub fn unconditional_in(self) -> Self {
        let is_boundary = |node: &Self| match node.kind() {
            Kind::Block => !node.parent().is_some_and(|owner| owner.is(Kind::With)),
            Kind::Conditional => !node.field(Field::Condition).is_some_and(|test| test.contains(self)),
            Kind::Boolean => !node.first_child().is_some_and(|left| left.contains(self)),
            _ => false,
        };
        self.enclosing().find(is_boundary).unwrap_or(self.scope())
    }

    /// Whether this node has always run by the time `later` does.
    pub fn dominates(self, later: Self) -> bool {
        self.precedes(later) && self.scope() == later.scope() && self.unconditional_in().contains(later)
    }

    /// Whether `later` is sure to run after this node, before the node runs again.
    pub fn always_reaches(self, later: Self) -> bool {
        let (start, goal) = (self.statement(), later.statement());
        let is_astray = |next: Next<'a>| match next {
            Next::Statement(statement) => statement == start || goal.precedes(statement),
            Next::Exit => true,
        };
        start.precedes(goal) && start.search(|statement| statement == goal, is_astray) == Some(false)
    }

    /// Whether `other` may run after this node, on a path with no statement that is a barrier.
    pub fn can_reach(self, other: Self, is_barrier: impl Fn(Self) -> bool) -> bool {
        let goal = other.statement();
        let last_chance = goal.loops().last().unwrap_or(goal);
        let is_dead_end = |statement: Self| last_chance.precedes(statement) || is_barrier(statement);
        self.scope() == other.scope()
            && self.statement().search(is_dead_end, |next| next == Next::Statement(goal)) != Some(false)
    }

    /// Whether no single round of the code runs both nodes: they are in different branches, or the first
    /// one's branch jumps past the second.
    pub fn excludes(self, other: Self) -> bool {
        let (first, second) = (self.min(other), self.max(other));
        let Some(shared) = first.ancestors().find(|node| node.contains(second)) else { return false };
        let is_in_branch = |node: Self| node.child_of(shared).is_some_and(|it| it != shared.head());
        if matches!(shared.kind(), Kind::If | Kind::Match) && is_in_branch(first) && is_in_branch(second) {
            return true;
        }
        let jumps_past = |branch: Self| {
            branch.last_child().is_some_and(|last| match last.kind() {
                Kind::Return => true,
                Kind::Raise => last.handlers().is_empty(),
                Kind::Break | Kind::Continue => last.loops().next().is_some_and(|it| it.contains(second)),
                _ => false,
            })
        };
        let mut blocks = first.enclosing().take_while(|it| *it != shared).filter(|it| it.is(Kind::Block));
        first.scope() == second.scope()
            && !shared.is(Kind::Try)
            && blocks.any(|it| it.is_branch() && jumps_past(it))
    }

    /// Whether a `return`, `break` or `continue` in this statement can skip the statement after it.
    pub fn may_jump_out(self) -> bool {
        self.subtree().filter(|node| node.scope() == self.scope()).any(|node| match node.kind() {
            Kind::Return => true,
            Kind::Break | Kind::Continue => !node.loops().next().is_some_and(|repeat| self.contains(repeat)),
            _ => false,
        })
    }

    /// Whether a path from this statement finds something before it stops. `None` if it takes too long to tell.
    fn search(self, stops: impl Fn(Self) -> bool, is_found: impl Fn(Next<'a>) -> bool) -> Option<bool> {
        let mut seen = FxHashSet::default();
        let mut pending = self.successors();
        while let Some(next) = pending.pop() {
            if is_found(next) {
                return Some(true);
            }
            if seen.len() == MAX_STATEMENTS {
                return None;
            }
            if let Next::Statement(statement) = next
                && seen.insert(statement)
                && !stops(statement)
            {
                pending.extend(statement.successors());
            }
        }
        Some(false)
    }

    fn successors(self) -> Vec<Next<'a>> {
        let mut next = self.handlers();
        let innermost_loop = || self.loops().next();
        match self.kind() {
            Kind::Raise => {}
            Kind::Return => next.extend(self.cleanups(self.scope()).chain([Next::Exit])),
            Kind::Continue => {
                next.extend(innermost_loop().into_iter().flat_map(|it| self.cleanups(it)));
                next.extend(innermost_loop().map(Next::Statement));
            }
            Kind::Break => {
                next.extend(innermost_loop().into_iter().flat_map(|it| self.cleanups(it)));
                next.extend(innermost_loop().map(Self::following));
            }
            Kind::With | Kind::Try => next.extend(self.entry_point()),
            Kind::If | Kind::For | Kind::While | Kind::Match => {
                next.extend(self.entry_point());
                let is_clause = |child: &Self| matches!(child.kind(), Kind::Elif | Kind::Else | Kind::Case);
                next.extend(self.children().filter(is_clause).filter_map(Self::entry_point));
                let is_endless = self.is(Kind::While) && self.head().is(Kind::True);
                if self.clause(Kind::Else).is_none() && !is_endless {
                    next.push(self.following());
                }
            }
            _ => next.push(self.following()),
        }
        next
    }

    /// What runs when this statement has come to its end.
    fn following(mut self) -> Next<'a> {
        loop {
            if let Some(sibling) = self.next_sibling() {
                return Next::Statement(sibling);
            }
            let Some(owner) = self.parent().and_then(Self::parent) else { return Next::Exit };
            let whole = owner.statement();
            let then = |kind| whole.clause(kind).and_then(Self::entry_point);
            let within = match owner.kind() {
                Kind::Function | Kind::Class => Some(Next::Exit),
                Kind::For | Kind::While => Some(Next::Statement(owner)),
                Kind::Try => then(Kind::Else).or_else(|| then(Kind::Finally)),
                Kind::Except | Kind::Else => then(Kind::Finally),
                _ => None,
            };
            match within {
                Some(next) => return next,
                None => self = whole,
            }
        }
    }

    /// The `except` clauses that may catch an exception from this statement.
    fn handlers(self) -> Vec<Next<'a>> {
        let tries = self.enclosing().filter(|it| it.is(Kind::Try) && it.head().contains(self));
        let clauses = tries.flat_map(Self::children).filter(|child| child.is(Kind::Except));
        clauses.filter_map(Self::entry_point).collect()
    }

    /// The `finally` clauses that run when this statement jumps out to `outer`.
    fn cleanups(self, outer: Self) -> impl Iterator<Item = Next<'a>> {
        let left = self.ancestors().take_while(move |it| *it != outer).filter(|it| it.is(Kind::Try));
        let clauses = left.filter_map(|it| it.clause(Kind::Finally)).filter(move |it| !it.contains(self));
        clauses.filter_map(Self::entry_point)
    }

    /// The first statement of this statement's or clause's own block.
    fn entry_point(self) -> Option<Next<'a>> {
        self.clause(Kind::Block)?.first_child().map(Next::Statement)
    }

    fn clause(self, kind: Kind) -> Option<Self> {
        self.children().find(|child| child.is(kind))
    }

    /// The part of a compound statement that runs first.
    fn head(self) -> Self {
        self.first_child().unwrap_or(self)
    }

    fn is_branch(self) -> bool {
        self.parent().is_some_and(|it| {
            matches!(it.kind(), Kind::If | Kind::Elif | Kind::Else | Kind::Except | Kind::Case)
        })
    }
}
