//! What last shaped a value: a softmax, a sigmoid or a plain layer, in the loop or at the end of a model.

use super::torch::is_among;
use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

/// Models inside models are followed this deep.
const MAX_NESTING: usize = 8;
const RESAMPLING_LAYERS: &str = "Upsample UpsamplingBilinear2d UpsamplingNearest2d Flatten";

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

/// Which of a module's results is meant.
#[derive(Clone, Copy)]
enum Part<'a> {
    Whole,
    /// The one that is unpacked into this name.
    Unpacked(Node<'a>),
    /// What this subscript picks from a tuple or a dict. Of a tensor, any part is like the whole.
    Picked(Node<'a>),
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
        self.of_value(value, Part::Whole, MAX_NESTING)
    }

    fn of_value(self, value: Node<'a>, part: Part<'a>, nesting: usize) -> Option<Ending<'a>> {
        let nesting = nesting.checked_sub(1)?;
        let origins = self.program.origins_through(value, Call::resampled);
        let is_fitting = |origin: &Node<'a>| match origin.kind() {
            Kind::Tuple | Kind::Dict => part.fits(*origin),
            _ => true,
        };
        agreed(origins.into_iter().filter(is_fitting).map(|origin| self.of_origin(origin, part, nesting)))
    }

    fn of_origin(self, origin: Node<'a>, part: Part<'a>, nesting: usize) -> Option<Ending<'a>> {
        match origin.kind() {
            Kind::Subscript => {
                let part = Part::Picked(origin.field(Field::Subscript)?);
                self.of_value(origin.field(Field::Value)?, part, nesting)
            }
            Kind::Attribute if origin.name() == "data" => self.of_value(origin.object()?, part, nesting),
            Kind::Identifier => self.of_unpacked(origin, nesting),
            Kind::Tuple | Kind::List | Kind::Dict => self.of_value(part.of(origin)?, Part::Whole, nesting),
            _ => self.of_call(self.program.call(origin)?, part, nesting),
        }
    }

    /// One of several results, as in `image, mean, variance = model(x)`.
    fn of_unpacked(self, target: Node<'a>, nesting: usize) -> Option<Ending<'a>> {
        let targets = target.parent().filter(|it| it.is(Kind::Tuple) && it.is_assigned())?;
        let whole = targets.parent().filter(|it| it.is(Kind::Assignment))?.field(Field::Right)?;
        self.of_value(whole, Part::Unpacked(target), nesting)
    }

    fn of_call(self, call: &Call<'a>, part: Part<'a>, nesting: usize) -> Option<Ending<'a>> {
        let is_tensor_method = call.path.is_empty() && call.receiver().is_some_and(|it| it.text() != "self");
        let is_resampling =
            |maker: &Call<'a>| maker.is_from("torch.nn") && is_among(maker.name, RESAMPLING_LAYERS);
        if call.path.is_empty() && self.program.all_calls(&self.program.makers(call.callee), is_resampling) {
            return self.of_value(call.first_argument()?, part, nesting);
        }
        let activation = match call.name {
            "forward" => return self.of_module(call.receiver()?, part, nesting),
            _ if !call.is_from("torch") && !is_tensor_method => None,
            "softmax" => Some(Activation::Softmax),
            "log_softmax" => Some(Activation::LogSoftmax),
            "sigmoid" => Some(Activation::Sigmoid),
            "exp" => {
                let exponent = call.receiver().or(call.first_argument())?;
                Self { wanted: &[Activation::LogSoftmax], ..self }.of_value(
                    exponent,
                    Part::Whole,
                    nesting,
                )?;
                Some(Activation::Exp)
            }
            _ => None,
        };
        let ending = match activation {
            Some(activation) => self.found(activation, call.node)?,
            None => self.of_module(call.callee, part, nesting)?,
        };
        let is_applied_here = activation.is_some() || self.program.makers(call.callee) == [ending.node];
        Some(if is_applied_here { Ending { applied_by: Some(call.node), ..ending } } else { ending })
    }

    fn of_module(self, module: Node<'a>, part: Part<'a>, nesting: usize) -> Option<Ending<'a>> {
        if module.text() == "self" {
            return self.of_class(module.class()?, part, nesting);
        }
        let origins = self.program.original_makers(module);
        let makers = origins.into_iter().map(|maker| self.program.call(maker));
        if self.in_any_model {
            let mut classes = makers.clone().flatten().flat_map(|maker| self.program.classes_made(maker));
            if let Some(ending) = classes.find_map(|class| self.of_class(class, part, nesting)) {
                return Some(ending);
            }
        }
        agreed(makers.map(|maker| self.of_maker(maker?, part, nesting)))
    }

    fn of_maker(self, maker: &Call<'a>, part: Part<'a>, nesting: usize) -> Option<Ending<'a>> {
        let classes = self.program.classes_made(maker);
        if !classes.is_empty() {
            return agreed(classes.into_iter().map(|class| self.of_class(class, part, nesting)));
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

    fn of_class(self, class: Node<'a>, part: Part<'a>, nesting: usize) -> Option<Ending<'a>> {
        // Within a model, a choice of layers may go with a choice of loss.
        let within = Self { in_any_model: false, ..self };
        let forward = self.program.method(class, "forward")?;
        if self.program.is_unfinished(forward.file(), forward.start()) {
            return None;
        }
        // A `forward` that can also give its features has results of two shapes, and the caller takes one.
        let fitting: Vec<_> = forward.returned().filter(|result| part.fits(*result)).collect();
        let results = if fitting.is_empty() { forward.returned().collect() } else { fitting };
        agreed(results.into_iter().map(|result| within.of_value(result, part, nesting)))
    }

    fn found(self, activation: Activation, node: Node<'a>) -> Option<Ending<'a>> {
        self.wanted.contains(&activation).then_some(Ending { activation, node, applied_by: None })
    }
}

impl<'a> Part<'a> {
    fn fits(self, result: Node<'a>) -> bool {
        match self {
            Self::Whole => !matches!(result.kind(), Kind::Tuple | Kind::List | Kind::Dict),
            Self::Unpacked(target) => {
                let targets = || target.parent().into_iter().flat_map(Node::children);
                let takes_any_number = targets().any(|it| it.is(Kind::Splat));
                result.is(Kind::Tuple) && (takes_any_number || result.children().count() == targets().count())
            }
            Self::Picked(_) => true,
        }
    }

    fn of(self, container: Node<'a>) -> Option<Node<'a>> {
        match self {
            Self::Whole => None,
            Self::Picked(key) if container.is(Kind::Dict) => {
                let is_key = |pair: &Node<'a>| pair.field(Field::Key).and_then(Node::string) == key.string();
                container.children().find(is_key).filter(|_| key.is(Kind::String))?.field(Field::Value)
            }
            Self::Picked(key) if key.text() == "-1" => container.last_child(),
            Self::Picked(key) => container.children().nth(key.text().parse().ok()?),
            Self::Unpacked(target) => {
                let mut targets = target.parent()?.children().take_while(|it| !it.is(Kind::Splat));
                container.children().nth(targets.position(|it| it == target)?)
            }
        }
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
