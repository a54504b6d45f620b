//! Where a value comes from, through assignments, arguments and returns, from file to file.

use rustc_hash::FxHashSet;

use super::bindings::{Binding, Value};
use super::call::Call;
use super::program::Program;
use super::syntax::{Field, Kind, Node};

/// A value that takes more steps than this to trace counts as unknown.
const MAX_STEPS: usize = 200;

impl<'a> Program<'a> {
    /// The expressions that `node` may have its value from. Where the trail ends, the name at its end stands
    /// for the value. `None` is left out.
    pub fn origins(&self, node: Node<'a>) -> Vec<Node<'a>> {
        self.origins_through(node, |_| None)
    }

    /// As `origins`, but also through each call for which `inner` gives the value that it passes on.
    pub fn origins_through(
        &self,
        node: Node<'a>,
        inner: impl Fn(&Call<'a>) -> Option<Node<'a>>,
    ) -> Vec<Node<'a>> {
        let mut origins = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![node];
        while let Some(current) = pending.pop() {
            if current.is(Kind::None) || !seen.insert(current) {
                continue;
            }
            if seen.len() > MAX_STEPS {
                return vec![node];
            }
            let bindings = if current.is_reference() { self.defining(current) } else { Vec::new() };
            for binding in bindings.iter().copied() {
                match self.values(binding) {
                    Some(values) => pending.extend(values),
                    None => origins.push(binding.target),
                }
            }
            let passed_on = self.passed_on(current, &inner);
            if bindings.is_empty() && passed_on.is_empty() {
                origins.push(current);
            }
            pending.extend(passed_on);
        }
        origins.sort();
        origins.dedup();
        origins
    }

    /// The expressions whose value this one gives back as it is.
    fn passed_on(&self, node: Node<'a>, inner: impl Fn(&Call<'a>) -> Option<Node<'a>>) -> Vec<Node<'a>> {
        match node.kind() {
            Kind::Conditional => node.children().step_by(2).collect(),
            Kind::Walrus => node.field(Field::Value).into_iter().collect(),
            Kind::Call => match self.call(node).and_then(inner) {
                Some(value) => vec![value],
                None => self.results(node),
            },
            _ => Vec::new(),
        }
    }

    /// What a call of one of the project's functions returns, unless a decorator may change that.
    fn results(&self, call: Node<'a>) -> Vec<Node<'a>> {
        let Some(function) = self.call(call).and_then(Call::function) else { return Vec::new() };
        let is_plain = function.decorators().all(|it| matches!(it.text(), "@staticmethod" | "@classmethod"));
        let is_readable = is_plain && !self.is_unfinished(function.file(), function.start());
        if is_readable { function.returned().collect() } else { Vec::new() }
    }

    fn values(&self, binding: Binding<'a>) -> Option<Vec<Node<'a>>> {
        let values = match binding.value {
            Value::Node(value) => vec![value],
            Value::Part(whole, index) => self.parts(whole, index)?,
            Value::Parameter => self.arguments_for(binding.target)?,
            Value::Item(_) | Value::Import(..) | Value::Unknown => return None,
        };
        (!values.is_empty()).then_some(values)
    }

    /// The values that unpacking `whole` gives at this position.
    fn parts(&self, whole: Node<'a>, index: usize) -> Option<Vec<Node<'a>>> {
        // `model, optimizer = accelerator.prepare(model, optimizer)` gives back what it is given.
        if let Some(call) =
            self.call(whole).filter(|call| call.name == "prepare" && call.definition.is_none())
        {
            return Some(vec![call.argument(index, "")?]);
        }
        let part = |tuple: Node<'a>| tuple.children().nth(index).filter(|_| tuple.is(Kind::Tuple));
        self.results(whole).into_iter().map(part).collect()
    }

    /// What each caller passes for a parameter.
    fn arguments_for(&self, parameter: Node<'a>) -> Option<Vec<Node<'a>>> {
        let function = parameter.scope();
        let mut names = function.parameters().filter(|name| !matches!(name.text(), "self" | "cls"));
        let position = names.position(|name| name == parameter)?;
        let declaration = parameter.parent().filter(|parent| parent.is(Kind::Parameter))?;
        let default = declaration.field(Field::Value);
        let passed = |call: &Call<'a>| {
            call.argument(position, parameter.text()).or(default.filter(|_| !call.has_splat()))
        };
        self.callers(function).into_iter().map(passed).collect()
    }
}
