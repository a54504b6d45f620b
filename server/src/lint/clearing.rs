//! Whether some code may clear an optimizer's gradients, in any of the ways that people do it.

use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Kind, Node};

pub(super) fn may_clear<'a>(program: &Program<'a>, body: Node<'a>, optimizer: Node<'a>) -> bool {
    let trace = program.trace(body);
    let is_helper = |word: &str| {
        word != "zero_grad"
            && word.contains("grad")
            && ["zero", "clear", "reset"].iter().any(|it| word.contains(it))
    };
    let helpers = trace.iter().flat_map(|call| program.functions_run(call));
    let clears_by_hand = helpers.chain([body]).flat_map(Node::subtree).any(is_written_gradient);
    let hands_over = |call: &&Call<'a>| {
        // In `log(rate_of(optimizer))`, only the inner call gets it.
        let nearest_call = |used: Node<'a>| used.ancestors().find(|it| it.is(Kind::Call));
        call.is_given(optimizer)
            && call.node.occurrences(optimizer).any(|used| nearest_call(used) == Some(call.node))
            && !program.is_followed(call)
            && !call.is_scaled_update()
            && !call.leaves_gradients_alone()
            && !["lr", "learning_rate", "save", "scale_loss", "master_params"]
                .iter()
                .any(|part| call.name.contains(part))
    };
    let is_hook = |call: &&Call<'a>| {
        call.definition.is_none()
            && call.name != "zero_grad"
            && call.callee.text().starts_with("self.")
            && ["zero", "clear", "reset", "hook", "before", "after"]
                .iter()
                .any(|part| call.name.contains(part))
    };
    let mut clearings = trace.iter().filter(|call| call.name == "zero_grad").peekable();
    let is_cleared = match clearings.peek() {
        Some(_) => {
            let unrun = run_instead(program, &trace, optimizer.scope());
            clearings.any(|call| {
                !unrun.contains(&call.node.scope())
                    && !call.receiver().is_some_and(|it| is_another(program, it, optimizer))
            })
        }
        None => program.mentions(body, |word| word == "zero_grad"),
    };
    is_cleared
        || clears_by_hand
        || program.mentions(body, is_helper)
        || trace.iter().any(|call| hands_over(call) || is_hook(call))
}

/// The other classes' versions of `method`. An object of its class runs none of them, unless by `super()`.
fn run_instead<'a>(program: &Program<'a>, trace: &[&Call<'a>], method: Node<'a>) -> Vec<Node<'a>> {
    let Some(class) = method.class() else { return Vec::new() };
    let is_related = |other: Node<'a>| {
        program.lineage(class).any(|it| it == other) || program.lineage(other).any(|it| it == class)
    };
    let namesakes = trace.iter().filter(|call| call.name == method.name());
    let choices = namesakes.map(|call| program.functions_run(call)).filter(|it| it.contains(&method));
    choices.flatten().filter(|other| other.class().is_some_and(|it| !is_related(it))).collect()
}

/// Whether this is a `.grad` that is assigned, deleted or changed in place. Clipping and dividing clear nothing.
fn is_written_gradient(node: Node) -> bool {
    let is_write = |user: Node| match user.name() {
        "clamp_" | "div_" => false,
        name => user.is_assigned() || name.ends_with('_'),
    };
    node.is(Kind::Attribute)
        && node.name() == "grad"
        && (is_write(node) || node.enclosing().take(3).any(is_write) || node.statement().is(Kind::Delete))
}

/// Whether `cleared` is an optimizer, or the model of one, that holds other parameters than `optimizer`.
fn is_another<'a>(program: &Program<'a>, cleared: Node<'a>, optimizer: Node<'a>) -> bool {
    let own = program.optimized_by(optimizer);
    let theirs = match program.optimized_by(cleared) {
        none if none.is_empty() && program.is_optimizer(cleared) => return false,
        none if none.is_empty() => vec![cleared],
        models => models,
    };
    !own.is_empty() && own.iter().all(|one| theirs.iter().all(|other| program.are_apart(*one, *other)))
}
