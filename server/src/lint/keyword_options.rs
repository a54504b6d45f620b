//! What a function takes out of its `**options`.

use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

/// A function with more callers than this is not followed, so that a long script takes linear time.
const MAX_CALLERS: usize = 32;

impl<'a> Program<'a> {
    /// What the callers pass for `options["name"]`, `options.get("name")` or `options.pop("name")`.
    /// `None` if this is no such expression, or a caller leaves it open.
    pub(super) fn passed_as_option(&self, read: Node<'a>) -> Option<Vec<Node<'a>>> {
        let (options, key) = match self.call(read) {
            Some(call) if matches!(call.name, "get" | "pop") => (call.receiver()?, call.first_argument()?),
            _ => (read.field(Field::Value)?, read.field(Field::Subscript)?),
        };
        let key = key.string().filter(|_| options.is(Kind::Identifier))?;
        let [binding] = self.reaching(options)[..] else { return None };
        let is_splat = binding.target.parent().is_some_and(|it| it.text().starts_with("**"));
        let is_written =
            |used: Node<'a>| used.parent().is_some_and(|it| it.is_assigned() || it.name() == "update");
        if !is_splat || options.nearby_occurrences().any(is_written) {
            return None;
        }
        let callers = self.callers(binding.target.scope());
        if callers.len() > MAX_CALLERS {
            return None;
        }
        let values: Vec<_> = callers.into_iter().map(|call| call.keyword(key)).collect::<Option<_>>()?;
        (!values.is_empty()).then_some(values)
    }
}
