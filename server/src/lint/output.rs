//! What last shaped a value: a softmax, a sigmoid or a plain layer, in the loop or at the end of a model.

use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

/// Models inside models are followed this deep.
const MAX_NESTING: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Activation {
    Softmax,
    LogSoftmax,
    Sigmoid,
    /// The `exp` of log-probabilities.
    Exp,
    /// None: the output of a linear layer.
    Linear,
}

#[derive(Clone, Copy)]
pub(super) struct Ending<'a> {
    pub activation: Activation,
    /// The call of the function, or the one that makes the layer.
    pub node: Node<'a>,
    /// The call that does nothing but apply it.
    pub applied_by: Option<Node<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Search<'p, 'a> {
    pub program: &'p Program<'a>,
    pub wanted: &'p [Activation],
    /// Where the script chooses among the project's models, whether one with such an ending is enough.
    pub in_any_model: bool,
}

impl<'a> Search<'_, 'a> {
    /// The wanted ending that `value` has on every path, with the code of one of them.
    pub fn ending_of(self, value: Node<'a>) -> Option<Ending<'a>> {
        self.of_value(value, MAX_NESTING)
    }

    fn of_value(self, value: Node<'a>, nesting: usize) -> Option<Ending<'a>> {
        let nesting = nesting.checked_sub(1)?;
        let origins = self.program.origins_through(value, Call::rearranged);
        agreed(origins.into_iter().map(|origin| match origin.kind() {
            Kind::Subscript => self.of_value(origin.field(Field::Value)?, nesting),
            Kind::Identifier => self.of_unpacked(origin, nesting),
            _ => self.of_call(self.program.call(origin)?, nesting),
        }))
    }

    /// One of several results, as in `image, mean, variance = model(x)`.
    fn of_unpacked(self, target: Node<'a>, nesting: usize) -> Option<Ending<'a>> {
        let targets = target.parent().filter(|it| it.is(Kind::Tuple) && it.is_assigned())?;
        let assignment = targets.parent().filter(|it| it.is(Kind::Assignment))?;
        let call = self.program.call(assignment.field(Field::Right)?)?;
        self.of_module(call.callee, targets.children().position(|it| it == target), nesting)
    }

    fn of_call(self, call: &Call<'a>, nesting: usize) -> Option<Ending<'a>> {
        let is_tensor_method = call.path.is_empty() && call.receiver().is_some_and(|it| it.text() != "self");
        let activation = match call.name {
            "forward" => return self.of_module(call.receiver()?, None, nesting),
            _ if !call.is_from("torch") && !is_tensor_method => None,
            "softmax" => Some(Activation::Softmax),
            "log_softmax" => Some(Activation::LogSoftmax),
            "sigmoid" => Some(Activation::Sigmoid),
            "exp" => {
                let exponent = call.receiver().or(call.first_argument())?;
                Self { wanted: &[Activation::LogSoftmax], ..self }.of_value(exponent, nesting)?;
                Some(Activation::Exp)
            }
            _ => None,
        };
        let ending = match activation {
            Some(activation) => self.found(activation, call.node)?,
            None => self.of_module(call.callee, None, nesting)?,
        };
        let is_applied_here = activation.is_some() || self.program.makers(call.callee) == [ending.node];
        Some(if is_applied_here { Ending { applied_by: Some(call.node), ..ending } } else { ending })
    }

    /// `part` picks one of the module's several results.
    fn of_module(self, module: Node<'a>, part: Option<usize>, nesting: usize) -> Option<Ending<'a>> {
        if module.text() == "self" {
            return self.of_class(module.class()?, part, nesting);
        }
        let makers = self
            .program
            .origins_through(module, Call::same_kind)
            .into_iter()
            .map(|maker| self.program.call(maker));
        if self.in_any_model
            && let Some(ending) =
                makers.clone().find_map(|maker| self.of_class(maker?.class()?, part, nesting))
        {
            return Some(ending);
        }
        agreed(makers.map(|maker| self.of_maker(maker?, part, nesting)))
    }

    fn of_maker(self, maker: &Call<'a>, part: Option<usize>, nesting: usize) -> Option<Ending<'a>> {
        if let Some(class) = maker.class() {
            return self.of_class(class, part, nesting);
        }
        match maker.name {
            _ if !maker.is_from("torch.nn") => None,
            "Softmax" | "Softmax2d" => self.found(Activation::Softmax, maker.node),
            "LogSoftmax" => self.found(Activation::LogSoftmax, maker.node),
            "Sigmoid" => self.found(Activation::Sigmoid, maker.node),
            "Linear" => self.found(Activation::Linear, maker.node),
            "Sequential" if !may_grow(maker.node) => {
                self.of_module(maker.arguments().last()?, part, nesting.checked_sub(1)?)
            }
            _ => None,
        }
    }

    fn of_class(self, class: Node<'a>, part: Option<usize>, nesting: usize) -> Option<Ending<'a>> {
        let picked = |result: Node<'a>| match part {
            Some(index) => result.children().nth(index).filter(|_| result.is(Kind::Tuple)),
            None => Some(result),
        };
        // Within a model, a choice of layers may go with a choice of loss.
        let within = Self { in_any_model: false, ..self };
        let forward = self.program.method(class, "forward")?;
        if self.program.is_unfinished(forward.file(), forward.start()) {
            return None;
        }
        agreed(forward.returned().map(|result| within.of_value(picked(result)?, nesting)))
    }

    fn found(self, activation: Activation, node: Node<'a>) -> Option<Ending<'a>> {
        self.wanted.contains(&activation).then_some(Ending { activation, node, applied_by: None })
    }
}

fn may_grow(sequential: Node) -> bool {
    let Some(name) = sequential.assigned_to() else { return false };
    let mut users = name.later_occurrences().filter_map(Node::parent);
    users.any(|user| matches!(user.name(), "add_module" | "append" | "extend") || user.is(Kind::Subscript))
}

fn agreed<'a>(mut endings: impl Iterator<Item = Option<Ending<'a>>>) -> Option<Ending<'a>> {
    let first = endings.next()??;
    endings.all(|other| other.is_some_and(|other| other.activation == first.activation)).then_some(first)
}
