//! Where a node stands: its statement, its loops, its class.

use super::syntax::{Field, Kind, Node};

impl<'a> Node<'a> {
    /// The innermost statement that holds this node, which may be the node itself.
    pub fn statement(self) -> Self {
        let is_statement =
            |node: &Self| node.parent().is_none_or(|it| it.is(Kind::Block) || it.parent().is_none());
        std::iter::once(self).chain(self.ancestors()).find(is_statement).unwrap_or(self)
    }

    /// Whether this expression is all of its statement, so that its value is thrown away.
    pub fn stands_alone(self) -> bool {
        self.parent().is_some_and(|parent| parent.is(Kind::ExpressionStatement))
    }

    /// Whether `statement` does nothing but evaluate this expression, perhaps under a test.
    pub fn is_all_of(self, statement: Self) -> bool {
        let own = self.statement();
        let is_only_child = |block: Self| block.children().eq([own]);
        let is_under_test = statement.is(Kind::If) && statement.children().skip(1).all(is_only_child);
        self.stands_alone() && (own == statement || is_under_test)
    }

    /// The ancestors inside this node's own function, from the parent outwards.
    pub fn enclosing(self) -> impl Iterator<Item = Self> {
        let scope = self.scope();
        self.ancestors().take_while(move |node| *node != scope)
    }

    /// The loops that repeat this node within its function, innermost first.
    pub fn loops(self) -> impl Iterator<Item = Self> {
        let bodies = self.enclosing().filter(|node| node.fills(Field::Body));
        bodies.filter_map(Self::parent).filter(|node| matches!(node.kind(), Kind::For | Kind::While))
    }

    /// The tests of the `if` statements and conditional expressions around this node, innermost first.
    pub fn conditions(self) -> impl Iterator<Item = Self> {
        let branchings =
            self.enclosing().filter(|it| matches!(it.kind(), Kind::If | Kind::Elif | Kind::Conditional));
        let tests = branchings.filter_map(|it| it.field(Field::Condition));
        tests.filter(move |test| !test.contains(self))
    }

    pub fn precedes(self, later: Self) -> bool {
        self.end() <= later.start() && self.file() == later.file()
    }

    pub fn lies_between(self, earlier: Self, later: Self) -> bool {
        earlier.precedes(self) && self.precedes(later)
    }

    /// The values of this function's `return` statements; a bare `return` stands for itself.
    pub fn returned(self) -> impl Iterator<Item = Self> {
        let returns = self.subtree().filter(move |node| node.is(Kind::Return) && node.scope() == self);
        returns.map(|node| node.first_child().unwrap_or(node))
    }

    /// The names of this function's parameters, in order.
    pub fn parameters(self) -> impl Iterator<Item = Self> {
        self.field(Field::Parameters).into_iter().flat_map(Self::children).filter_map(Self::first_child)
    }

    /// Which argument of a call this parameter's name takes. None takes `self`, `*values` or `**options`.
    pub fn position_in_call(self) -> Option<usize> {
        self.parent().filter(|declaration| declaration.is(Kind::Parameter))?;
        let mut names = self.scope().parameters().filter(|name| !matches!(name.text(), "self" | "cls"));
        names.position(|name| name == self)
    }

    /// The class whose method holds this node.
    pub fn class(self) -> Option<Self> {
        self.ancestors().find(|node| node.is(Kind::Class))
    }

    /// The class that this `self.name` belongs to.
    pub fn owning_class(self) -> Option<Self> {
        self.object().filter(|object| object.text() == "self")?.class()
    }

    pub fn decorators(self) -> impl Iterator<Item = Self> {
        let decorated =
            self.parent().filter(|parent| parent.is(Kind::Decorated) && !self.is(Kind::Decorator));
        decorated.into_iter().flat_map(Self::children).filter(|child| child.is(Kind::Decorator))
    }

    /// The target of the assignment whose whole value this node is.
    pub fn assigned_to(self) -> Option<Self> {
        self.parent().filter(|parent| parent.is(Kind::Assignment) && self.fills(Field::Right))?.first_child()
    }

    /// Whether this node is what an assignment sets, as a whole.
    pub fn is_assigned(self) -> bool {
        self.fills(Field::Left) && !self.parent().is_some_and(|parent| parent.is(Kind::Binary))
    }

    /// The value of a keyword argument, or else this node.
    pub fn without_keyword(self) -> Self {
        if self.is(Kind::Keyword) { self.last_child().unwrap_or(self) } else { self }
    }

    /// Every name and attribute name in this node.
    pub fn words(self) -> impl Iterator<Item = &'a str> {
        self.subtree().filter(|node| node.is(Kind::Identifier)).map(Self::text)
    }
}
