//! Where a value comes from, through assignments, arguments and returns, from file to file.

use rustc_hash::FxHashSet;

use super::bindings::{Binding, Value};
use super::call::Call;
use super::program::Program;
use super::syntax::{Field, Kind, Node};

/// A value that takes more steps than this to trace counts as unknown.
const MAX_STEPS: usize = 500;
/// A tuple is followed through this many functions that return it as they get it.
const MAX_NESTED_RETURNS: usize = 3;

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
            let bindings = self.bindings_behind(current);
            for binding in bindings.iter().copied() {
                match self.values(binding) {
                    Some(values) => pending.extend(values),
                    None => origins.push(binding.target),
                }
            }
            let passed_on = self.passed_on(current, &inner);
            if (bindings.is_empty() && passed_on.is_empty()) || self.is_partly_followed(current) {
                origins.push(current);
            }
            pending.extend(passed_on);
        }
        origins.sort();
        origins.dedup();
        origins
    }

    fn bindings_behind(&self, node: Node<'a>) -> Vec<Binding<'a>> {
        let bindings = if node.is_reference() { self.defining(node) } else { Vec::new() };
        if bindings.is_empty() { self.attribute_bindings(node) } else { bindings }
    }

    /// The expressions whose value this one gives back as it is.
    fn passed_on(&self, node: Node<'a>, inner: impl Fn(&Call<'a>) -> Option<Node<'a>>) -> Vec<Node<'a>> {
        match node.kind() {
            Kind::Conditional => node.children().step_by(2).collect(),
            Kind::Walrus => node.field(Field::Value).into_iter().collect(),
            Kind::Subscript => self.choices(node),
            // What a wrapper such as `DataParallel` holds.
            Kind::Attribute if node.name() == "module" => node.object().into_iter().collect(),
            Kind::Call => {
                let Some(call) = self.call(node) else { return Vec::new() };
                if let Some(value) = inner(call) {
                    return vec![value];
                }
                let results = self.results(node).into_iter();
                let results = results.map(|result| self.given_back(call, result, &inner).unwrap_or(result));
                results.chain(self.choices(node)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// This call's own argument, if the function returns a parameter. Other calls pass other things.
    fn given_back(
        &self,
        call: &Call<'a>,
        mut result: Node<'a>,
        inner: impl Fn(&Call<'a>) -> Option<Node<'a>>,
    ) -> Option<Node<'a>> {
        while let Some(value) = self.call(result).and_then(&inner) {
            result = value;
        }
        call.argument_for(self.parameter_read_by(result)?)
    }

    /// The parameter of its own function that a name stands for, if nothing has set it again.
    pub fn parameter_read_by(&self, name: Node<'a>) -> Option<Node<'a>> {
        if !name.is(Kind::Identifier) {
            return None;
        }
        let [Binding { target, value: Value::Parameter, .. }] = self.reaching(name)[..] else {
            return None;
        };
        (target.scope() == name.scope()).then_some(target)
    }

    /// What the project's functions that a call runs return, unless a decorator may change that.
    fn results(&self, call: Node<'a>) -> Vec<Node<'a>> {
        let Some(call) = self.call(call) else { return Vec::new() };
        let callees = self.callees(call);
        callees.iter().filter(|it| self.is_plain_function(**it)).flat_map(|it| it.returned()).collect()
    }

    /// Whether a call runs one of the project's functions or else something that is not, such as a class.
    fn is_partly_followed(&self, node: Node<'a>) -> bool {
        let Some(call) = self.call(node) else { return false };
        let callees = self.callees(call);
        let followed = callees.iter().filter(|callee| self.is_plain_function(**callee)).count();
        0 < followed && followed < callees.len()
    }

    fn is_plain_function(&self, node: Node<'a>) -> bool {
        let is_plain =
            |it: Node| matches!(it.text(), "@staticmethod" | "@classmethod") || it.text().contains("regist");
        node.is(Kind::Function)
            && node.decorators().all(is_plain)
            && !self.is_unfinished(node.file(), node.start())
    }

    fn values(&self, binding: Binding<'a>) -> Option<Vec<Node<'a>>> {
        let values = match binding.value {
            Value::Node(value) => vec![value],
            Value::Part(whole, index) => self.parts(whole, index, MAX_NESTED_RETURNS)?,
            Value::Parameter => self.arguments_for(binding.target)?,
            Value::Item(_) | Value::Import(..) | Value::Unknown => return None,
        };
        (!values.is_empty()).then_some(values)
    }

    /// The values that unpacking `whole` gives at this position.
    fn parts(&self, whole: Node<'a>, index: usize, depth: usize) -> Option<Vec<Node<'a>>> {
        // `model, optimizer = accelerator.prepare(model, optimizer)` gives back what it is given, as apex does.
        let gives_back = |call: &&Call<'a>| match call.name {
            "prepare" => call.definition.is_none(),
            _ => call.path == "apex.amp.initialize",
        };
        if let Some(call) = self.call(whole).filter(gives_back) {
            return Some(vec![call.argument(index, "")?]);
        }
        let mut parts = Vec::new();
        for result in self.results(whole) {
            let result = self.sole_value(result).unwrap_or(result);
            match result.kind() {
                Kind::None | Kind::Return => {}
                // One that is too short is for other callers.
                Kind::Tuple => parts.extend(result.children().nth(index)),
                _ => match depth.checked_sub(1).and_then(|depth| self.parts(result, index, depth)) {
                    Some(inner) if !inner.is_empty() => parts.extend(inner),
                    _ => return None,
                },
            }
        }
        Some(parts)
    }

    /// What each caller passes for a parameter.
    fn arguments_for(&self, parameter: Node<'a>) -> Option<Vec<Node<'a>>> {
        let function = parameter.scope();
        parameter.position_in_call()?;
        let default = parameter.parent()?.field(Field::Value);
        let passed = |call: &Call<'a>| call.argument_for(parameter).or(default.filter(|_| !call.has_splat()));
        self.callers(function).into_iter().map(passed).collect()
    }
}
