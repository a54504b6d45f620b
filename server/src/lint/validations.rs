//! Where code runs a model to judge it, and not to train it. Only the names say so.

use super::torch::is_among;
use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const VALIDATION_WORDS: &str = "val vali valid validate validating validation test testing tester eval evaluate \
    evaluating evaluation evaluator dev";

/// A call that runs a model for validation.
#[derive(Clone, Copy)]
pub(super) struct Validation<'p, 'a> {
    pub site: &'p Call<'a>,
    /// The loop or statement that holds it.
    pub region: Node<'a>,
    /// As the site spells it, or else as the helper does that the site calls.
    pub model: Node<'a>,
}

impl<'a> Program<'a> {
    /// This file's, in source order.
    pub(super) fn validations(&self) -> Vec<Validation<'_, 'a>> {
        let mut validations = Vec::new();
        for site in self.calls().iter().filter(|call| call.path.is_empty() && call.has_arguments()) {
            let Some(region) = self.validation_around(site) else { continue };
            if !is_only_for_training(site) && !self.is_unit_test(region.scope()) {
                let models = self.models_behind(site).into_iter();
                validations.extend(models.map(|model| Validation { site, region, model }));
            }
        }
        validations
    }

    /// Whether this code learns or asks for training mode, whatever its names say.
    pub(super) fn trains_after_all(&self, Validation { site, region, .. }: Validation<'_, 'a>) -> bool {
        let function = region.scope();
        let body = function.field(Field::Body).filter(|_| is_named_as_validation(function));
        let mut stage = self.trace_with_flags(body.unwrap_or(region));
        stage.retain(|call| !is_only_for_training(call) && !is_in_an_attack(call));
        let learns = |it: &&Call<'a>| it.runs_backward() || it.name == "grad" || self.stepped(it).is_some();
        let asks_for_training = |call: &&Call<'a>| call.name == "train" && !is_only_for_training(call);
        let earlier = stage.iter().take_while(|call| call.node != site.node);
        stage.iter().any(learns) || earlier.chain(&self.trace_with_flags(site.node)).any(asks_for_training)
    }

    /// The loop, or else the statement, in which this call is part of a validation.
    fn validation_around(&self, call: &Call<'a>) -> Option<Node<'a>> {
        if let Some(batches) = call.node.loops().find(|repeat| has_validation_data(*repeat)) {
            return Some(batches);
        }
        let function = call.node.scope();
        if is_named_as_validation(function) {
            return call.node.child_of(function.field(Field::Body)?);
        }
        let is_data = |argument: Node| {
            let argument = argument.without_keyword();
            if let Some(phase) = argument.string() {
                return is_among(phase, VALIDATION_WORDS);
            }
            let name = argument.name();
            match argument.field(Field::Subscript).and_then(Node::string) {
                Some(key) => means_validation(key),
                None => {
                    means_validation(name)
                        && ["loader", "data", "set", "iter"].iter().any(|it| name.contains(it))
                }
            }
        };
        (call.arguments().any(is_data) && self.is_followed(call)).then(|| call.node.statement())
    }

    /// The models that a call runs, itself or in a helper that is not a validation of its own.
    fn models_behind(&self, site: &Call<'a>) -> Vec<Node<'a>> {
        let mut models = Vec::from_iter(self.model_run_by(site));
        if !models.is_empty() || !self.is_followed(site) {
            return models;
        }
        for call in self.trace(site.node).into_iter().filter(|call| !site.node.contains(call.node)) {
            let model = self.model_run_by(call);
            if (model.is_some() || self.is_followed(call)) && self.validation_around(call).is_some() {
                break;
            }
            let Some(model) = model.filter(|it| it.class().is_none_or(|class| !self.is_module_class(class)))
            else {
                continue;
            };
            let mut given = site.arguments().map(Node::without_keyword);
            let model = given.find(|it| self.is_same_model(*it, model)).unwrap_or(model);
            if models.iter().all(|other| other.text() != model.text()) {
                models.push(model);
            }
        }
        models
    }

    fn is_unit_test(&self, function: Node<'a>) -> bool {
        function.name().starts_with("test_") && self.callers(function).is_empty()
    }
}

/// One such as `train_and_evaluate` holds both stages, so its name says nothing of any one statement.
fn is_named_as_validation(function: Node) -> bool {
    function.is(Kind::Function) && means_validation(function.name()) && !function.name().starts_with("train")
}

fn has_validation_data(repeat: Node) -> bool {
    let Some(data) = repeat.field(Field::Right).filter(|_| repeat.is(Kind::For)) else { return false };
    // As in `for phase in ["train", "val"]`, or `loaders["val"]`.
    data.words().chain(data.subtree().filter_map(Node::string)).any(means_validation)
}

fn means_validation(name: &str) -> bool {
    // Most names lack the letters, which is quicker to find out.
    if !name.bytes().any(|letter| matches!(letter, b'v' | b'V')) && !name.contains("est") {
        return false;
    }
    let name = name.to_ascii_lowercase();
    name.split('_').any(|part| {
        let ending = ["dataloader", "loader", "set", "data"].iter().find_map(|it| part.strip_suffix(it));
        is_among(ending.unwrap_or(part), VALIDATION_WORDS)
    })
}

/// Code that serves both stages has a test such as `if training` or `if phase == "train"`.
fn is_only_for_training(call: &Call) -> bool {
    let is_flag = |it: Node| it.is_reference() && is_among(it.name(), "train training is_train is_training");
    let is_phase = |it: Node| it.operator() == "==" && it.children().any(|it| it.string() == Some("train"));
    let guards = |test: &Node| test.next_sibling().is_some_and(|branch| branch.contains(call.node));
    call.node.conditions().filter(guards).any(|test| is_flag(test) || is_phase(test))
}

/// An adversarial attack differentiates to change the input, and leaves the model as it is.
fn is_in_an_attack(call: &Call) -> bool {
    call.node.scope().name().to_lowercase().split('_').any(|word| is_among(word, "attack pgd fgsm"))
}
