//! A call, and what it is given.

use super::syntax::{Field, Kind, Node};

pub(crate) struct Call<'a> {
    pub node: Node<'a>,
    pub callee: Node<'a>,
    /// The callee's last word, as its own module spells it.
    pub name: &'a str,
    /// The callee's full name if it is imported from outside the project, else empty.
    pub path: String,
    /// The function or class of the project that is called.
    pub definition: Option<Node<'a>>,
}

impl<'a> Call<'a> {
    /// The object whose method is called; a module of PyTorch's is not one.
    pub fn receiver(&self) -> Option<Node<'a>> {
        self.callee.object().filter(|_| !self.is_from("torch"))
    }

    pub fn is_from(&self, module: &str) -> bool {
        self.path.strip_prefix(module).is_some_and(|rest| rest.starts_with('.'))
    }

    pub fn function(&self) -> Option<Node<'a>> {
        self.definition.filter(|definition| definition.is(Kind::Function))
    }

    pub fn class(&self) -> Option<Node<'a>> {
        self.definition.filter(|definition| definition.is(Kind::Class))
    }

    pub fn arguments(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.node.field(Field::Arguments).into_iter().flat_map(Node::children)
    }

    pub fn argument(&self, position: usize, keyword: &str) -> Option<Node<'a>> {
        let mut positional =
            self.arguments().take_while(|it| !matches!(it.kind(), Kind::Keyword | Kind::Splat));
        self.keyword(keyword).or_else(|| positional.nth(position))
    }

    /// What this call gives for a parameter of the function that it runs.
    pub fn argument_for(&self, parameter: Node<'a>) -> Option<Node<'a>> {
        self.argument(parameter.position_in_call()?, parameter.text())
    }

    pub fn first_argument(&self) -> Option<Node<'a>> {
        self.argument(0, "")
    }

    pub fn keyword(&self, keyword: &str) -> Option<Node<'a>> {
        self.arguments().find(|it| it.is(Kind::Keyword) && it.name() == keyword)?.field(Field::Value)
    }

    pub fn has_arguments(&self) -> bool {
        self.arguments().next().is_some()
    }

    pub fn has_splat(&self) -> bool {
        self.arguments().any(|argument| argument.is(Kind::Splat))
    }

    /// Whether something spelled like `reference` is handed over whole.
    pub fn is_given(&self, reference: Node<'a>) -> bool {
        let is_whole = |found: Node| !found.fills(Field::Object) && !found.fills(Field::Function);
        self.arguments().any(|argument| argument.occurrences(reference).any(is_whole))
    }
}
