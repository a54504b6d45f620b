//! Which of PyTorch's losses a call computes, itself or by way of the project's own function or module.

use super::torch::is_among;
use crate::python::bindings::Value;
use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

/// Losses inside losses are followed this deep.
const MAX_WRAPPERS: usize = 3;
/// An input is followed back to a parameter through this many assignments.
const MAX_ASSIGNMENTS: usize = 16;

/// The losses that are fussy about their input.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    CrossEntropy,
    BinaryWithLogits,
    NegativeLogLikelihood,
}

#[derive(Clone, Copy)]
pub(super) struct Loss<'a> {
    pub family: Family,
    pub name: &'a str,
    /// The argument that gets to it.
    pub input: Node<'a>,
    /// Whether the call may be of some other loss instead.
    pub is_optional: bool,
}

impl<'a> Program<'a> {
    /// Each loss that a call may hand one of its arguments to.
    pub(super) fn losses(&self, call: &Call<'a>) -> Vec<Loss<'a>> {
        self.losses_within(call, MAX_WRAPPERS)
    }

    /// Whether another branch computes another loss, and the choice of loss may go with that of the model.
    pub(super) fn has_alternative(&self, loss: &Call<'a>) -> bool {
        let branchings = loss.node.conditions().filter_map(Node::parent);
        let others = branchings.flat_map(|it| self.calls_in(it)).filter(|it| it.node.excludes(loss.node));
        let unlike = others.filter(|it| it.name != loss.name && !it.name.contains(loss.name));
        let mut rivals = unlike.filter(|it| self.loss_name(it).is_some() || it.name.contains("loss"));
        // Between two losses of logits, it is the labels that decide, and no model may give probabilities.
        let is_about_labels = |rival: &Call<'a>| {
            let mut tests = loss.node.conditions().chain(rival.node.conditions());
            self.takes_logits(loss) && self.takes_logits(rival) && !tests.any(is_about_model)
        };
        rivals.any(|rival| !is_about_labels(rival))
    }

    /// Whether this is sure to be one of PyTorch's own losses of logits.
    fn takes_logits(&self, call: &Call<'a>) -> bool {
        const NAMES: &str =
            "cross_entropy CrossEntropyLoss binary_cross_entropy_with_logits BCEWithLogitsLoss";
        self.loss_name(call).is_some_and(|name| is_among(name, NAMES))
    }

    fn losses_within(&self, call: &Call<'a>, wrappers: usize) -> Vec<Loss<'a>> {
        if call.arguments().nth(1).is_none() {
            return Vec::new();
        }
        if !call.path.is_empty() {
            return self.packaged_loss(call, call).filter(|it| is_function(it.name)).into_iter().collect();
        }
        let is_anothers_method = call.receiver().is_some_and(|it| it.text() != "self");
        if is_anothers_method && !is_named_as_a_loss(call.name) && self.reaching(call.callee).is_empty() {
            return Vec::new();
        }
        let mut losses = Vec::new();
        let mut functions = self.functions_run(call);
        let mut choices = functions.len();
        if call.definition.is_none() && !self.is_followed(call) {
            for origin in self.makers(call.callee).into_iter().filter(|it| !it.is(Kind::Function)) {
                choices += 1;
                let Some(maker) = self.call(origin) else {
                    losses.extend(self.loss_as_value(call, origin));
                    continue;
                };
                losses.extend(self.packaged_loss(call, maker).filter(|it| !is_function(it.name)));
                let forwards =
                    self.classes_made(maker).into_iter().filter_map(|it| self.method(it, "forward"));
                functions.extend(forwards);
            }
        }
        if let Some(wrappers) = wrappers.checked_sub(1) {
            losses.extend(functions.into_iter().filter_map(|it| self.wrapped_loss(call, it, wrappers)));
        }
        let is_certain = losses.len() >= choices && losses.iter().all(|it| it.family == losses[0].family);
        losses.iter_mut().for_each(|loss| loss.is_optional |= !is_certain);
        losses
    }

    /// `maker` is the call itself, or the one that makes the module that is called.
    fn packaged_loss(&self, call: &Call<'a>, maker: &Call<'a>) -> Option<Loss<'a>> {
        let family = family(&maker.path)?;
        let is_unreduced = |it: &Call<'a>| {
            it.keyword("reduction").and_then(Node::string) == Some("none") || it.keyword("reduce").is_some()
        };
        // Negated or unreduced, `nll_loss` is a way to pick each sample's value for its class, as a focal loss does.
        let only_picks = call.node.parent().is_some_and(|it| it.is(Kind::Unary))
            || is_unreduced(call)
            || is_unreduced(maker);
        if family == Family::NegativeLogLikelihood && only_picks {
            return None;
        }
        Some(Loss { family, name: maker.name, input: call.argument(0, "input")?, is_optional: false })
    }

    /// As in `criterion = F.cross_entropy`.
    fn loss_as_value(&self, call: &Call<'a>, function: Node<'a>) -> Option<Loss<'a>> {
        let family = family(&self.path(function)?).filter(|_| is_function(function.name()))?;
        Some(Loss { family, name: function.name(), input: call.argument(0, "input")?, is_optional: false })
    }

    /// The loss to which a function passes one of its parameters as it is.
    fn wrapped_loss(&self, call: &Call<'a>, function: Node<'a>, wrappers: usize) -> Option<Loss<'a>> {
        let owner = if function.scope().is(Kind::Class) { function.scope().name() } else { "" };
        let is_named = is_named_as_a_loss(function.name()) || is_named_as_a_loss(owner);
        if !(is_named || is_named_as_a_loss(call.name))
            || self.is_unfinished(function.file(), function.start())
        {
            return None;
        }
        // Such a loss can be told what it is given.
        let is_about_input = |test: Node| {
            let text = test.text().to_lowercase();
            ["logit", "sigmoid", "softmax", "prob", "activ"].iter().any(|word| text.contains(word))
        };
        let inner_calls = self.calls_in(function).iter().filter(|it| it.node.scope() == function);
        inner_calls.filter(|it| !it.node.conditions().any(is_about_input)).find_map(|inner| {
            let written_out = || by_hand(inner).filter(|_| is_named);
            let loss = self.losses_within(inner, wrappers).into_iter().next().or_else(written_out)?;
            let input = call.argument_for(self.parameter_behind(loss.input)?)?;
            Some(Loss { input, is_optional: loss.is_optional || self.has_alternative(inner), ..loss })
        })
    }

    /// The parameter of its own function that a value is, however it has been rearranged.
    fn parameter_behind(&self, value: Node<'a>) -> Option<Node<'a>> {
        let mut parameter = None;
        let mut pending = vec![value];
        for _ in 0..MAX_ASSIGNMENTS {
            let Some(value) = pending.pop() else { return parameter };
            if !value.is(Kind::Identifier) {
                let whole = value.field(Field::Value).filter(|_| value.is(Kind::Subscript));
                pending.push(whole.or_else(|| unmasked(value)).or_else(|| self.call(value)?.resampled())?);
                continue;
            }
            for binding in self.reaching(value) {
                match binding.value {
                    Value::Node(earlier) => pending.push(earlier),
                    Value::Parameter if parameter.is_none_or(|it| it == binding.target) => {
                        parameter = Some(binding.target);
                    }
                    _ => return None,
                }
            }
        }
        None
    }
}

/// Whether this test looks at which model was chosen.
pub(super) fn is_about_model(test: Node) -> bool {
    let mut words = test.words().chain(test.subtree().filter_map(Node::string));
    words.any(|word| ["model", "arch", "net"].iter().any(|it| word.to_lowercase().contains(it)))
}

/// The `scores` of `scores * mask`, which keeps some of them as they are.
fn unmasked(value: Node<'_>) -> Option<Node<'_>> {
    let is_product = value.is(Kind::Binary) && value.operator() == "*";
    value
        .first_child()
        .filter(|_| is_product && value.last_child().is_some_and(|it| it.name().contains("mask")))
}

fn family(path: &str) -> Option<Family> {
    let (module, name) = path.rsplit_once('.')?;
    match (module.split('.').next()?, name) {
        ("torch", "cross_entropy" | "CrossEntropyLoss")
        | ("timm", "LabelSmoothingCrossEntropy" | "SoftTargetCrossEntropy") => Some(Family::CrossEntropy),
        ("torch", "binary_cross_entropy_with_logits" | "BCEWithLogitsLoss") => Some(Family::BinaryWithLogits),
        ("torch", "nll_loss" | "NLLLoss") => Some(Family::NegativeLogLikelihood),
        _ => None,
    }
}

fn is_named_as_a_loss(name: &str) -> bool {
    let name = name.to_lowercase();
    ["loss", "entropy", "criteri"].iter().any(|word| name.contains(word))
}

fn is_function(name: &str) -> bool {
    name.starts_with(char::is_lowercase)
}

/// In a loss, `log_softmax` is the first half of a cross entropy that is written out.
fn by_hand<'a>(call: &Call<'a>) -> Option<Loss<'a>> {
    let input = call.receiver().or(call.argument(0, "input")).filter(|_| call.name == "log_softmax")?;
    Some(Loss { family: Family::CrossEntropy, name: call.name, input, is_optional: false })
}
