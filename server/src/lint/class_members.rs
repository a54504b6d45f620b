//! What is called by way of a class's name, as a factory's static methods and tables are.

use crate::python::bindings::Value;
use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

impl<'a> Program<'a> {
    /// The method of `Factory.make(...)`, or the classes that `Factory.table[name](...)` chooses among.
    pub(super) fn called_through_class(&self, call: &Call<'a>) -> Vec<Node<'a>> {
        if call.callee.is(Kind::Attribute) {
            return Vec::from_iter(self.class_member(call.callee));
        }
        let picked = self.sole_value(call.callee).unwrap_or(call.callee);
        self.table_entries(picked).unwrap_or_default()
    }

    fn table_entries(&self, picked: Node<'a>) -> Option<Vec<Node<'a>>> {
        let wanted = picked.field(Field::Subscript)?.string();
        let table = self.class_member(picked.field(Field::Value)?).filter(|it| it.is(Kind::Dict))?;
        let may_match =
            |pair: &Node<'a>| wanted.is_none() || pair.field(Field::Key).and_then(Node::string) == wanted;
        let values = table.children().filter(may_match).filter_map(|pair| pair.field(Field::Value));
        Some(values.flat_map(|value| self.origins(value)).collect())
    }

    /// What the body of `Class` sets `Class.name` to. In a class method, the class may be spelled `cls`.
    fn class_member(&self, attribute: Node<'a>) -> Option<Node<'a>> {
        let owner = attribute.object().filter(|it| it.is(Kind::Identifier))?;
        let class = if owner.text() == "cls" { owner.class()? } else { self.defining(owner).last()?.target };
        if !class.is(Kind::Class) {
            return None;
        }
        let binding =
            self.lineage(class).find_map(|it| self.bindings(it).in_scope(it, attribute.name()).last())?;
        match binding.value {
            Value::Node(value) => Some(value),
            _ => None,
        }
    }
}
