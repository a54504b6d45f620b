//! Where each name of one file gets its value, and which of those places can reach a given use.

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{Field, Kind, Node};

/// Of more bindings than this that may reach a use, only the nearest count.
const MAX_REACHING: usize = 128;
/// About as many as real code has, so that the table seldom grows.
const NODES_PER_NAME: usize = 16;

#[derive(Default)]
pub(crate) struct Bindings<'a> {
    /// By scope and spelling, in source order. `self.name` is listed under its method and under its class.
    /// A comprehension is a scope here.
    table: FxHashMap<(Node<'a>, &'a str), Vec<Binding<'a>>>,
    /// Names declared `global` or `nonlocal`, with the bindings of every scope.
    shared: FxHashMap<&'a str, Vec<Binding<'a>>>,
    /// The names that a comprehension binds.
    comprehended: FxHashSet<&'a str>,
    /// The modules of `from module import *`.
    pub(super) wildcards: Vec<&'a str>,
    pub(super) packages: FxHashSet<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Binding<'a> {
    pub target: Node<'a>,
    pub value: Value<'a>,
    /// The byte from which the name has this value.
    from: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Value<'a> {
    /// An expression, a definition, or a whole statement such as `x += 1`.
    Node(Node<'a>),
    /// One of the parts of an unpacked value.
    Part(Node<'a>, usize),
    /// An item, or part of an item, of this `for` statement or clause.
    Item(Node<'a>),
    Parameter,
    /// A module, which may be empty, and a name in it.
    Import(&'a str, &'a str),
    Unknown,
}

impl<'a> Bindings<'a> {
    pub(super) fn new(root: Node<'a>) -> Self {
        let mut bindings = Self::default();
        bindings.table.reserve(root.index_after() / NODES_PER_NAME);
        for node in root.subtree() {
            bindings.read(node);
        }
        for ((_, name), list) in &mut bindings.table {
            list.sort_by_key(|binding| binding.target);
            if let Some(everywhere) = bindings.shared.get_mut(name) {
                everywhere.extend(list.iter());
            }
        }
        bindings.shared.values_mut().for_each(|list| list.sort_by_key(|binding| binding.target));
        bindings
    }

    /// The bindings that may have given this name or attribute its value.
    pub fn reaching(&self, reference: Node<'a>) -> Vec<Binding<'a>> {
        let spelling = reference.text();
        if let Some(own) = self.in_comprehension(reference) {
            return vec![own];
        }
        let (found, is_settled) = self.reaching_in_scope(reference);
        if is_settled {
            return found;
        }
        if let Some(everywhere) = self.shared.get(spelling) {
            return nearest(everywhere);
        }
        if let Some(class) = reference.owning_class() {
            return nearest(self.in_scope(class, spelling));
        }
        if !found.is_empty() {
            return found;
        }
        let outer = |scope: &Node<'a>| scope.parent().map(|_| scope.scope());
        let scopes = std::iter::successors(outer(&reference.scope()), outer).filter(|it| !it.is(Kind::Class));
        let mut lists = scopes.map(|scope| self.in_scope(scope, spelling));
        let outer = lists.find(|list| !list.is_empty()).unwrap_or_default();
        // A definition takes the place of an import of the same name.
        if let [imports @ .., last] = outer
            && matches!(last.target.kind(), Kind::Function | Kind::Class)
            && last.holds_throughout() == last.target.scope()
            && imports.iter().all(|it| matches!(it.value, Value::Import(..)))
        {
            return vec![*last];
        }
        nearest(outer)
    }

    pub fn in_scope(&self, scope: Node<'a>, spelling: &'a str) -> &[Binding<'a>] {
        self.table.get(&(scope, spelling)).map_or(&[], Vec::as_slice)
    }

    /// As `in_scope`, for a spelling that is not in the source.
    pub(super) fn copied_from(&self, scope: Node<'a>, spelling: &str) -> Vec<Binding<'a>> {
        let table: &FxHashMap<(Node, &str), Vec<Binding<'a>>> = &self.table;
        table.get(&(scope, spelling)).cloned().unwrap_or_default()
    }

    /// In no particular order.
    pub(super) fn names_in(&self, scope: Node<'a>) -> impl Iterator<Item = &'a str> {
        self.table.keys().filter(move |(owner, _)| *owner == scope).map(|(_, name)| *name)
    }

    /// The bindings that a file's global name may be left with, as another file sees it.
    pub(super) fn exported(&self, root: Node<'a>, name: &'a str) -> Vec<Binding<'a>> {
        let all = self.in_scope(root, name);
        let last_certain = all.iter().rposition(|binding| binding.holds_throughout() == root);
        let is_in_script_part =
            |binding: &Binding| binding.target.conditions().any(|it| it.text().contains("__name__"));
        all[last_certain.unwrap_or(0)..].iter().filter(|it| !is_in_script_part(it)).copied().collect()
    }

    fn in_comprehension(&self, reference: Node<'a>) -> Option<Binding<'a>> {
        if !self.comprehended.contains(reference.text()) {
            return None;
        }
        let ends_in_clause = |node: &Node| node.last_child().is_some_and(|last| last.is(Kind::ForClause));
        let may_be_one = |node: &Node| {
            matches!(node.kind(), Kind::ListComprehension | Kind::DictComprehension | Kind::Other)
        };
        let expressions = reference.enclosing().take_while(|node| !node.is(Kind::Block));
        let comprehensions = expressions.filter(may_be_one).filter(ends_in_clause);
        let mut own = comprehensions.flat_map(|it| self.in_scope(it, reference.text()));
        // In `[x for x in x]`, the last `x` is the outer one.
        own.find(|it| !(it.target.precedes(reference) && reference.start() < it.from)).copied()
    }

    /// Also says whether one of the bindings is sure to have run.
    fn reaching_in_scope(&self, reference: Node<'a>) -> (Vec<Binding<'a>>, bool) {
        let all = self.in_scope(reference.scope(), reference.text());
        if all.is_empty() {
            return (Vec::new(), false);
        }
        let is_missed = |it: &Binding<'a>| it.from > reference.start() || it.target.excludes(reference);
        let earlier = &all[..all.partition_point(|binding| binding.target < reference)];
        let mut found = Vec::new();
        let mut settled = None;
        for binding in earlier.iter().rev().take(MAX_REACHING).filter(|it| !is_missed(it)) {
            found.push(*binding);
            if binding.holds_throughout().contains(reference) {
                settled = Some(binding.target);
                break;
            }
        }
        if found.len() == all.len() {
            return (found, settled.is_some());
        }
        // A later binding reaches back through a loop, unless each round sets the name afresh.
        let repeat = reference.loops().filter(|it| settled.is_none_or(|target| !it.contains(target))).last();
        if let Some(repeat) = repeat {
            let from_loop = &all[all.partition_point(|binding| binding.target < repeat)..];
            let in_loop = from_loop.iter().take_while(|it| repeat.contains(it.target)).take(MAX_REACHING);
            found.extend(in_loop.filter(|it| is_missed(it)));
        }
        (found, settled.is_some())
    }

    fn read(&mut self, node: Node<'a>) -> Option<()> {
        match node.kind() {
            Kind::Assignment => {
                let value = Value::Node(node.field(Field::Right)?);
                for target in node.children().filter(|child| child.fills(Field::Left)) {
                    self.bind(target, value, node.end());
                }
            }
            Kind::AugmentedAssignment => self.bind(node.field(Field::Left)?, Value::Node(node), node.end()),
            Kind::Walrus => {
                self.bind(node.field(Field::Name)?, Value::Node(node.field(Field::Value)?), node.end());
            }
            Kind::For | Kind::ForClause => {
                self.bind(node.field(Field::Left)?, Value::Item(node), node.field(Field::Right)?.end());
            }
            Kind::AsTarget => self.bind(node.first_child()?, Value::Unknown, node.end()),
            Kind::Global => self.shared.extend(node.words().map(|name| (name, Vec::new()))),
            Kind::Import => self.read_import(node),
            Kind::Function | Kind::Class | Kind::Lambda => {
                for name in node.parameters() {
                    self.bind(name, Value::Parameter, name.end());
                }
                let binding = Binding { target: node, value: Value::Node(node), from: node.end() };
                self.add(node.scope(), node.field(Field::Name)?.text(), binding);
            }
            _ => {}
        }
        Some(())
    }

    fn read_import(&mut self, import: Node<'a>) {
        let package = |path: &'a str| path.split('.').next().unwrap_or(path);
        let module = import.field(Field::Module).map_or("", Node::text);
        for item in import.children().filter(|child| child.is(Kind::Alias)) {
            let (local, name) = match item.field(Field::Alias) {
                Some(alias) => (alias.text(), item.name()),
                None => (package(item.name()), package(item.name())),
            };
            self.packages.insert(package(if module.is_empty() { name } else { module }));
            if name == "*" {
                self.wildcards.push(module);
            }
            let binding = Binding { target: item, value: Value::Import(module, name), from: import.end() };
            self.add(import.scope(), local, binding);
        }
    }

    fn bind(&mut self, target: Node<'a>, value: Value<'a>, from: usize) {
        let scope = match value {
            Value::Item(clause) if clause.is(Kind::ForClause) => {
                self.comprehended.extend(target.words());
                clause.parent().unwrap_or(clause)
            }
            _ => target.scope(),
        };
        let mut whole = Some((target, value));
        let mut pending = Vec::new();
        while let Some((target, value)) = whole.take().or_else(|| pending.pop()) {
            if target.is_reference() {
                for scope in std::iter::once(scope).chain(target.owning_class()) {
                    self.add(scope, target.text(), Binding { target, value, from });
                }
            } else if matches!(target.kind(), Kind::Tuple | Kind::List | Kind::Splat) {
                let has_splat = |node: Node| node.children().any(|child| child.is(Kind::Splat));
                let is_positional = !has_splat(target);
                pending.extend(target.children().enumerate().map(|(index, part)| match value {
                    Value::Node(whole) if is_positional && whole.is(Kind::Tuple) && !has_splat(whole) => {
                        (part, whole.children().nth(index).map_or(Value::Unknown, Value::Node))
                    }
                    Value::Node(whole) if is_positional => (part, Value::Part(whole, index)),
                    Value::Item(_) => (part, value),
                    _ => (part, Value::Unknown),
                }));
            }
        }
    }

    fn add(&mut self, scope: Node<'a>, spelling: &'a str, binding: Binding<'a>) {
        // Most names are bound once.
        self.table.entry((scope, spelling)).or_insert_with(|| Vec::with_capacity(1)).push(binding);
    }
}

impl<'a> Binding<'a> {
    fn holds_throughout(&self) -> Node<'a> {
        match self.value {
            Value::Item(repeat) => repeat,
            _ => self.target.unconditional_in(),
        }
    }
}

fn nearest<'a>(bindings: &[Binding<'a>]) -> Vec<Binding<'a>> {
    bindings[bindings.len().saturating_sub(MAX_REACHING)..].to_vec()
}
