//! An optimizer that steps with no gradients to step by.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "step-without-backward";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls().iter().filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, step: &Call<'a>) -> Option<Pitfall> {
    let optimizer = program.stepped(step)?;
    let body = step.node.loops().next().unwrap_or(step.node.scope()).field(Field::Body)?;
    let own = || program.calls_in(body).iter().filter(|call| call.node.scope() == body.scope());
    let clearing = own().rfind(|call| call.name == "zero_grad" && call.node.precedes(step.node));
    let computes_gradients = |word: &str| word.contains("backward") || matches!(word, "grad" | "autograd");
    if program.mentions(body, computes_gradients) {
        // Cleared, stepped and only then computed: each round erases the last one's gradients.
        let clearing = clearing.filter(|it| {
            it.node.dominates(step.node) && it.callee.object().map(Node::text) == Some(optimizer.text())
        })?;
        let mut passes = own().filter(|call| call.is_backward());
        let is_late = passes.next().is_some_and(|first| step.node.dominates(first.node))
            && !body.subtree().any(|it| it.precedes(step.node) && it.name() == "grad")
            && last_loss(program, body, step).is_some_and(|loss| is_contained(program, body, loss, step));
        let message = format!(
            "`{}` runs after `{}()` and before `backward()`",
            step.node.text(),
            clearing.callee.text()
        );
        return is_late.then(|| Pitfall::new(CARD, step.node, message));
    }
    let loss = last_loss(program, body, step).filter(|loss| is_contained(program, body, *loss, step))?;
    if step.node.scope().words().any(computes_gradients) && !own().any(|call| call.name == "zero_grad") {
        return None;
    }
    let needs_gradients =
        |call: &&Call<'a>| loss.precedes(call.node) && (call.is_clipping() || call.node == step.node);
    let anchor = own().find(needs_gradients)?.node.statement();
    let is_plain = !step.has_arguments()
        && !program.imports("accelerate")
        && loss.dominates(anchor)
        && anchor.parent() == Some(body)
        && clearing.is_none_or(|it| it.node.precedes(anchor))
        && own().filter(|call| program.stepped(call).is_some()).count() == 1;
    let code = format!("{}.backward()", loss.text());
    let edits = edit::line_before(anchor, &code).filter(|_| is_plain).map(|edit| vec![edit]);
    let message = format!("`{}` changes nothing, because `{code}` is never called", step.node.text());
    let computed = loss.statement().field(Field::Right).filter(|_| loss.is_assigned());
    let safety = Safety::known(
        computed.is_some_and(|it| program.has_graph(it)),
        "the loss is computed with gradients",
    );
    Some(Pitfall::new(CARD, step.node, message).with_rated_fix(format!("Add `{code}`"), edits, safety))
}

/// The last name before the step that is given a loss.
fn last_loss<'a>(program: &Program<'a>, body: Node<'a>, step: &Call<'a>) -> Option<Node<'a>> {
    let is_criterion = |call: &Call<'a>| {
        let name = call.name.to_lowercase();
        program.loss_name(call).is_some() || name.contains("criterion") || name.starts_with("loss_f")
    };
    let is_in_the_open = |call: &Call<'a>| {
        call.name != "item"
            && (call.definition.is_some()
                || call.leaves_gradients_alone()
                || is_criterion(call)
                || program.is_forward(call))
    };
    let loss = |assignment: Node<'a>| {
        let (left, value) = (assignment.field(Field::Left)?, assignment.field(Field::Right)?);
        let is_named = |target: &Node| target.name().to_lowercase().contains("loss");
        let named =
            if left.is(Kind::Tuple) { left.children().find(is_named) } else { Some(left).filter(is_named) };
        let calls = program.calls_in(value);
        let is_computed = !value.is(Kind::Number) && calls.iter().all(is_in_the_open);
        named
            .filter(|_| is_computed)
            .or(Some(left).filter(|it| it.is_reference() && program.call(value).is_some_and(is_criterion)))
    };
    body.subtree().rev().filter(|it| it.is(Kind::Assignment) && it.precedes(step.node)).find_map(loss)
}

/// Whether no code that cannot be seen gets hold of the loss or the optimizer before the step.
fn is_contained<'a>(program: &Program<'a>, body: Node<'a>, loss: Node<'a>, step: &Call<'a>) -> bool {
    let mut earlier = program.calls_in(body).iter().filter(|call| call.node.precedes(step.node));
    let optimizer = program.stepped(step).unwrap_or(loss);
    !earlier.any(|call| {
        let is_opaque = !call.leaves_gradients_alone()
            && !call.name.contains("lr")
            && !call.name.contains("learning_rate");
        let computes =
            call.function().is_some_and(|it| program.mentions(it, |word| word.contains("backward")));
        computes
            || (is_opaque && call.function().is_none() && (call.is_given(loss) || call.is_given(optimizer)))
    })
}

#[cfg(test)]
mod tests {
    use super::CARD;
    use crate::lint::tests::assert_marked;

    #[test]
    fn flags_and_fixes() {
        assert_marked(
            CARD,
            "
            for x, y in loader:
                error = F.mse_loss(model(x), y)
                optimizer.zero_grad()
          +     error.backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1)
         !      optimizer.step()
                print(error.item())

            for x, y in loader:
                loss = criterion(model(x), y)
         !      scaler.step(optimizer)

            for x, y in loader:
                optimizer.zero_grad()
                loss = criterion(model(x), y)
         !      optimizer.step()
                loss.backward()
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            for x, y in loader:
                loss = criterion(model(x), y)
                accelerator.backward(loss)
                optimizer.step()

            for x, y in loader:
                loss = run_batch(model, x, y)
                optimizer.step()

            for x, y in loader:
                loss = criterion(model(x), y)
                propagate(loss)
                optimizer.step()

            for x, y in loader:
                loss = criterion(model(x), y)
                weight.grad, = torch.autograd.grad(loss, weight)
                optimizer.step()

            for x, y in loader:
                loss = criterion(model(x), y)
                optimizer.step(closure)

            for epoch in range(9):
                optimizer.step()
                scheduler.step()
        ",
        );
    }
}
