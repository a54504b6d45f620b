//! Which branches a call takes in a function that serves both stages, such as `run(loader, optimizer=None)`.

use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

/// A test is taken apart through this many `not`s, `and`s and `or`s.
const MAX_OPERATORS: usize = 4;

impl<'a> Program<'a> {
    /// As `trace`, without the branches that a call's own arguments rule out.
    pub(super) fn trace_with_flags(&self, region: Node<'a>) -> Vec<&Call<'a>> {
        self.trace_without(region, |call, site| self.is_ruled_out(call, site))
    }

    /// Whether `node` is in a branch that its function does not take when `site` calls it.
    fn is_ruled_out(&self, node: Node<'a>, site: &Call<'a>) -> bool {
        node.conditions().any(|test| {
            let branch_if_true = match test.parent() {
                Some(choice) if choice.is(Kind::Conditional) => choice.first_child(),
                _ => test.next_sibling(),
            };
            let needs = branch_if_true.is_some_and(|branch| branch.contains(node));
            self.outcome(test, site, MAX_OPERATORS) == Some(!needs)
        })
    }

    /// `None` unless the arguments settle it.
    fn outcome(&self, test: Node<'a>, site: &Call<'a>, operators: usize) -> Option<bool> {
        let operators = operators.checked_sub(1)?;
        match test.kind() {
            Kind::Identifier => {
                let given = self.given_for(test, site)?;
                match given.kind() {
                    Kind::None | Kind::False => Some(false),
                    Kind::True => Some(true),
                    _ => self.is_optimizer(given).then_some(true),
                }
            }
            Kind::Unary if test.text().starts_with("not") => {
                Some(!self.outcome(test.first_child()?, site, operators)?)
            }
            Kind::Boolean => {
                // One true operand settles an `or`, and one false operand an `and`.
                let decisive = test.operator() == "or";
                let mut outcomes = test.children().map(|it| self.outcome(it, site, operators));
                outcomes.any(|it| it == Some(decisive)).then_some(decisive)
            }
            Kind::Comparison if test.children().count() == 2 => {
                let is_equal = self.equals(self.given_for(test.first_child()?, site)?, test.last_child()?)?;
                match test.operator() {
                    "is" | "==" => Some(is_equal),
                    "is not" | "!=" => Some(!is_equal),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn equals(&self, given: Node<'a>, other: Node<'a>) -> Option<bool> {
        let is_constant = |it: Node| matches!(it.kind(), Kind::None | Kind::True | Kind::False);
        if is_constant(given) && is_constant(other) {
            return Some(given.kind() == other.kind());
        }
        if other.is(Kind::None) {
            return self.is_optimizer(given).then_some(false);
        }
        Some(given.fixed_string()? == other.fixed_string()?)
    }

    /// The argument or default of a parameter that its function has not set again.
    fn given_for(&self, name: Node<'a>, site: &Call<'a>) -> Option<Node<'a>> {
        let parameter = self.parameter_read_by(name)?;
        // In `Base.run(self, ...)`, each argument stands one place later than its parameter.
        if site.first_argument().is_some_and(|it| it.text() == "self") || site.has_splat() {
            return site.keyword(parameter.text());
        }
        site.argument_for(parameter).or(parameter.parent()?.field(Field::Value))
    }
}
