//! The syntax tree: one array of nodes in source order.
//!
//! A node's descendants are the entries that follow it, so nothing here recurses, and its parent is one
//! step away. Brackets that only group have no node.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

/// Of a name's occurrences on either side, this many are looked at, so that a long script takes linear time.
const MAX_NEARBY_OCCURRENCES: usize = 100;

/// A file of a project.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(pub(super) usize);

/// Some bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub file: FileId,
    pub range: Range<usize>,
}

/// What a node is. Where a kind has children, they are listed in order, by their `Field` if they fill one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// In an import: `Name`, `Alias`.
    Alias,
    Arguments,
    /// What follows `as` in a `with` or an `except`.
    AsTarget,
    /// A `Left` for each target, `Type`, `Right`.
    Assignment,
    /// `Object`, `Attribute`.
    Attribute,
    /// `Left`, `Right`.
    AugmentedAssignment,
    /// `Left`, `Right`.
    Binary,
    Block,
    Boolean,
    Break,
    /// `Function`, `Arguments`.
    Call,
    Case,
    /// `Name`, `Superclasses`, `Body`.
    Class,
    Comparison,
    /// A value, `Condition`, the other value.
    Conditional,
    Continue,
    /// Decorators, then the function or class.
    Decorated,
    Decorator,
    Delete,
    Dict,
    /// `Body`, then clauses.
    DictComprehension,
    /// `Condition`, a block.
    Elif,
    /// `Body`.
    Else,
    Except,
    ExpressionStatement,
    False,
    Finally,
    /// `Left`, `Right`, `Body`, an `Else`.
    For,
    /// In a comprehension: `Left`, `Right`, conditions.
    ForClause,
    /// `Name`, `Parameters`, `Type`, `Body`.
    Function,
    /// `global` or `nonlocal`.
    Global,
    Identifier,
    /// `Condition`, a block, each `Elif`, an `Else`.
    If,
    /// `Module` after a `from`, then each `Alias`.
    Import,
    /// `Name`, `Value`.
    Keyword,
    /// `Parameters`, `Body`.
    Lambda,
    List,
    /// `Body`, then clauses.
    ListComprehension,
    Match,
    None,
    Number,
    Other,
    /// `Key`, `Value`.
    Pair,
    /// `Name`, `Type`, `Value`.
    Parameter,
    Raise,
    Return,
    /// `*values` or `**options`, in a call, a target or a list of parameters.
    Splat,
    String,
    /// `Value`, `Subscript`.
    Subscript,
    True,
    /// `Body`, each `Except`, an `Else`, a `Finally`.
    Try,
    Tuple,
    Unary,
    /// `Name`, `Value`.
    Walrus,
    /// `Condition`, `Body`, an `Else`.
    While,
    /// One node for all its items, `Body`.
    With,
    Yield,
}

/// The part that a node plays in its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Alias,
    Arguments,
    Attribute,
    Body,
    Condition,
    Function,
    Key,
    Left,
    Module,
    Name,
    Object,
    Other,
    Parameters,
    Right,
    Subscript,
    Superclasses,
    Type,
    Value,
}

pub(crate) struct Tree {
    pub file: FileId,
    pub source: Arc<str>,
    pub comments: Vec<Range<usize>>,
    /// The byte ranges that are not valid Python, in order.
    pub errors: Vec<Range<usize>>,
    pub(super) entries: Vec<Entry>,
    /// The names and attributes by their spelling; built when first needed.
    pub(super) spellings: OnceLock<FxHashMap<Box<str>, Vec<u32>>>,
}

/// Its numbers are small because a project's trees stay in memory.
pub(super) struct Entry {
    pub kind: Kind,
    pub field: Field,
    pub parent: u32,
    pub scope: u32,
    /// The index of the first entry that is not a descendant.
    pub after: u32,
    pub range: Range<u32>,
}

/// Nodes compare by their file, then by their order in it, a parent before its children.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    tree: &'a Tree,
    index: u32,
}

impl Tree {
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }

    fn spelled(&self, spelling: &str) -> &[u32] {
        let spellings = self.spellings.get_or_init(|| {
            let mut spellings: FxHashMap<&str, Vec<u32>> = FxHashMap::default();
            for node in self.root().subtree() {
                if node.is_reference() && !node.fills(Field::Attribute) && !node.fills(Field::Name) {
                    spellings.entry(node.text()).or_default().push(node.index);
                }
            }
            spellings.into_iter().map(|(spelling, indices)| (spelling.into(), indices)).collect()
        });
        spellings.get(spelling).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Node<'a> {
    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn is(self, kind: Kind) -> bool {
        self.kind() == kind
    }

    /// Whether this node is its parent's `field`.
    pub fn fills(self, field: Field) -> bool {
        self.entry().field == field
    }

    pub fn file(self) -> FileId {
        self.tree.file
    }

    /// Its position among the nodes of its file.
    pub(super) fn index(self) -> usize {
        self.index as usize
    }

    /// The position of the first node that follows it.
    pub(super) fn index_after(self) -> usize {
        self.entry().after as usize
    }

    pub fn place(self) -> Place {
        Place { file: self.file(), range: self.range() }
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    pub fn start(self) -> usize {
        self.entry().range.start as usize
    }

    pub fn end(self) -> usize {
        self.entry().range.end as usize
    }

    pub fn source(self) -> &'a str {
        &self.tree.source
    }

    pub fn text(self) -> &'a str {
        self.source().get(self.range()).unwrap_or_default()
    }

    pub fn root(self) -> Self {
        self.at(0)
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| self.at(self.entry().parent))
    }

    /// From the parent outwards.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// The function, lambda or class around this node, or else the root.
    pub fn scope(self) -> Self {
        self.at(self.entry().scope)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let within = move |index| (index < self.entry().after).then(|| self.at(index));
        std::iter::successors(within(self.index + 1), move |child| within(child.entry().after))
    }

    pub fn first_child(self) -> Option<Self> {
        self.children().next()
    }

    pub fn last_child(self) -> Option<Self> {
        self.at(self.entry().after - 1).child_of(self)
    }

    pub fn next_sibling(self) -> Option<Self> {
        let next = self.entry().after;
        (next < self.parent()?.entry().after).then(|| self.at(next))
    }

    /// The child of `ancestor` that holds this node, which may be the node itself.
    pub fn child_of(self, ancestor: Self) -> Option<Self> {
        std::iter::once(self).chain(self.ancestors()).find(|node| node.parent() == Some(ancestor))
    }

    pub fn field(self, field: Field) -> Option<Self> {
        self.children().find(|child| child.fills(field))
    }

    /// This node and everything in it, in source order.
    pub fn subtree(self) -> impl DoubleEndedIterator<Item = Self> {
        (self.index..self.entry().after).map(move |index| self.at(index))
    }

    /// The nodes that lie wholly after this one and before `later`.
    pub fn until(self, later: Self) -> impl DoubleEndedIterator<Item = Self> {
        let end = if later.file() == self.file() { later.index } else { 0 };
        (self.entry().after..end).map(move |index| self.at(index)).filter(move |node| !node.contains(later))
    }

    /// The references in this node that are spelled like `reference`, apart from `reference` itself.
    pub fn occurrences(self, reference: Self) -> impl DoubleEndedIterator<Item = Self> {
        self.spelled(reference.text()).filter(move |node| *node != reference)
    }

    /// The references in this node that are spelled like this.
    pub fn spelled(self, spelling: &str) -> impl DoubleEndedIterator<Item = Self> + use<'a> {
        self.spelled_among(spelling, self.index..self.entry().after)
    }

    /// The references in this one's scope that are spelled like it and come before it, nearest first.
    pub fn earlier_occurrences(self) -> impl Iterator<Item = Self> {
        self.spelled_among(self.text(), self.scope().index..self.index).rev().take(MAX_NEARBY_OCCURRENCES)
    }

    /// The references in this one's scope that are spelled like it and come after it.
    pub fn later_occurrences(self) -> impl Iterator<Item = Self> {
        self.spelled_among(self.text(), self.entry().after..self.scope().entry().after)
            .take(MAX_NEARBY_OCCURRENCES)
    }

    pub fn nearby_occurrences(self) -> impl Iterator<Item = Self> {
        self.earlier_occurrences().chain(self.later_occurrences())
    }

    /// Whether `other` is this node or lies in it.
    pub fn contains(self, other: Self) -> bool {
        (self.index..self.entry().after).contains(&other.index) && self.file() == other.file()
    }

    /// Whether this is a name or a chain of attributes, such as `self.head`.
    pub fn is_reference(mut self) -> bool {
        while let Some(object) = self.object() {
            self = object;
        }
        self.is(Kind::Identifier)
    }

    /// The `a` of `a.b`.
    pub fn object(self) -> Option<Self> {
        self.is(Kind::Attribute).then(|| self.at(self.index + 1))
    }

    /// The last word of a name or attribute, or the name of a definition or keyword; else empty.
    pub fn name(self) -> &'a str {
        let field = match self.kind() {
            Kind::Identifier => return self.text(),
            Kind::Attribute => Field::Attribute,
            _ => Field::Name,
        };
        self.children().take(2).find(|child| child.fills(field)).map_or("", Self::text)
    }

    /// The text between the first two operands.
    pub fn operator(self) -> &'a str {
        let mut operands = self.children();
        let (Some(left), Some(right)) = (operands.next(), operands.next()) else { return "" };
        let between = self.source().get(left.end()..right.start()).unwrap_or_default();
        between.trim_matches(|c: char| c.is_whitespace() || "()\\".contains(c))
    }

    /// What a string literal holds between its quotes.
    pub fn string(self) -> Option<&'a str> {
        self.is(Kind::String)
            .then(|| self.text().trim_start_matches(char::is_alphabetic).trim_matches(['"', '\'']))
    }

    /// As `string`, unless a part of it may be filled in.
    pub fn fixed_string(self) -> Option<&'a str> {
        self.string().filter(|text| !text.contains('{'))
    }

    fn spelled_among(
        self,
        spelling: &str,
        among: Range<u32>,
    ) -> impl DoubleEndedIterator<Item = Self> + use<'a> {
        let all = self.tree.spelled(spelling);
        let rest = &all[all.partition_point(|index| *index < among.start)..];
        rest[..rest.partition_point(|index| *index < among.end)].iter().map(move |index| self.at(*index))
    }

    fn entry(self) -> &'a Entry {
        &self.tree.entries[self.index as usize]
    }

    fn at(self, index: u32) -> Self {
        Self { tree: self.tree, index }
    }

    fn key(self) -> (FileId, u32) {
        (self.file(), self.index)
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Node<'_> {}

impl PartialOrd for Node<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
