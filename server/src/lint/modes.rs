//! Whether a model is in training mode at some place.

use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Kind, Node};

/// The last switch of the mode is looked for this many callers up.
const MAX_CALLERS: usize = 4;
/// Of each function's callers, this many are looked at.
const MAX_CALLS: usize = 4;

impl<'a> Program<'a> {
    /// Whether this call is `train()` of this model, with nothing that could switch it off.
    pub(super) fn starts_training(&self, call: &Call<'a>, model: Node<'a>) -> bool {
        call.name == "train"
            && call.arguments().all(|mode| mode.without_keyword().is(Kind::True))
            && call.receiver().is_some_and(|it| self.is_same_model(it, model))
    }

    /// Whether this call may put the model in eval mode by itself. What it leads to is not looked at.
    pub(super) fn may_stop_training(&self, call: &Call<'a>, model: Node<'a>) -> bool {
        if let Some(function) = call.function() {
            let is_own_switch = function.name() == "eval" && self.is_module_class(function.scope());
            return is_own_switch || self.is_unfinished(function.file(), function.start());
        }
        match call.name {
            "train" => {
                let may_be_off = call.arguments().any(|mode| !mode.without_keyword().is(Kind::True));
                may_be_off && call.receiver().is_some() && call.arguments().count() == 1
            }
            "eval" => {
                let is_layer = model.owning_class().is_some_and(|class| self.is_module_class(class));
                call.receiver().is_some_and(|it| is_layer || !self.are_apart(it, model))
            }
            name => {
                (name.contains("eval") || name.split('_').any(|word| word == "mode"))
                    && !self.is_followed(call)
                    && call.arguments().any(|it| self.is_same_model(it.without_keyword(), model))
            }
        }
    }

    /// A `model.train()` that is the last switch of the mode on some way to `site`.
    pub(super) fn last_switch_to_training(&self, site: Node<'a>, model: Node<'a>) -> Option<&Call<'a>> {
        self.switch_before(site, model, None, MAX_CALLERS)
    }

    /// `found` is a switch that only some paths take.
    fn switch_before<'p>(
        &'p self,
        site: Node<'a>,
        model: Node<'a>,
        mut found: Option<&'p Call<'a>>,
        callers: usize,
    ) -> Option<&'p Call<'a>> {
        for earlier in self.calls_before(site).filter(|call| !call.node.excludes(site)) {
            for call in self.trace(earlier.node).into_iter().rev() {
                if self.starts_training(call, model) && !is_after_yield(call.node) {
                    if earlier.node.dominates(site) && call.node.conditions().all(|it| encloses(it, site)) {
                        return (!self.may_stop_in_loop(site, earlier.node, model)).then_some(call);
                    }
                    found = found.or(Some(call));
                } else if self.may_stop_training(call, model) {
                    return None;
                }
            }
        }
        if self.may_stop_in_loop(site, site.scope(), model) {
            return None;
        }
        let calls = self.callers(site.scope());
        if calls.is_empty() {
            // Whoever runs a method may have called any other first.
            return found.filter(|_| !site.scope().scope().is(Kind::Class));
        }
        let callers = callers.checked_sub(1)?;
        calls.into_iter().take(MAX_CALLS).find_map(|it| self.switch_before(it.node, model, found, callers))
    }

    /// Whether an earlier round of a loop that repeats `site`, but not `switch`, may have left eval mode on.
    fn may_stop_in_loop(&self, site: Node<'a>, switch: Node<'a>, model: Node<'a>) -> bool {
        let Some(repeat) = site.loops().take_while(|it| !it.contains(switch)).last() else { return false };
        let trace = self.trace(repeat);
        let mut switches = trace.iter().rev().take_while(|call| !self.starts_training(call, model));
        switches.any(|call| self.may_stop_training(call, model))
    }
}

fn encloses(test: Node, site: Node) -> bool {
    test.parent().is_some_and(|branching| branching.contains(site))
}

/// What a context manager does after its `yield` runs when the block is over.
fn is_after_yield(node: Node) -> bool {
    let function = node.scope();
    function.is(Kind::Function) && function.subtree().any(|it| it.is(Kind::Yield) && it.precedes(node))
}
