//! A loss that is summed or collected for the log while it still holds its graph.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::call::Call;
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "loss-kept-with-graph";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls().iter().filter_map(|call| inspect(program, call)).flatten().collect()
}

fn inspect<'a>(program: &Program<'a>, backward: &Call<'a>) -> Option<Vec<Pitfall>> {
    let loss = operands(program.differentiated(backward)?).next().filter(|loss| loss.is_reference())?;
    let outermost = backward.node.loops().last()?;
    // A graph of the gradients is meant for later.
    if backward.keyword("create_graph").is_some() {
        return None;
    }
    // An `outputs.loss` that is never assigned changes when `outputs` does.
    let reaching = |place: Node<'a>| match (program.reaching(place), place.object()) {
        (none, Some(object)) if none.is_empty() && object.text() != "self" => program.reaching(object),
        (bindings, _) => bindings,
    };
    let bindings = reaching(loss);
    let is_same_value = |it: &Node<'a>| {
        let others = reaching(*it);
        // `loss = loss / steps` between the two leaves the graph attached.
        let rescales = |target: Node<'a>| target.parent().is_some_and(|it| is_rescaling(it, loss));
        !others.is_empty()
            && it.scope() == loss.scope()
            && (others.iter().all(|other| bindings.contains(other) || rescales(other.target))
                || bindings.iter().any(|binding| rescales(binding.target) && it.precedes(binding.target)))
    };
    let flag = |used: Node<'a>| {
        let repeat = used.loops().find(|it| it.contains(backward.node))?;
        let store = store_of(program, used).filter(|store| outlives(program, *store, repeat))?;
        if store.text() == loss.text() || is_differentiated(program, store) {
            return None;
        }
        let message =
            format!("`{}` keeps the graph of every `{}` that goes into it", store.text(), loss.text());
        let edits = vec![edit::after(used, ".detach()")];
        // A graph that `backward()` has freed cannot be meant for another pass.
        let assumption = format!("`{}` gets no backward pass elsewhere", store.text());
        let safety = Safety::known(backward.keyword("retain_graph").is_none(), assumption);
        Some(Pitfall::new(CARD, used, message).with_rated_fix("Detach the loss", Some(edits), safety))
    };
    Some(outermost.occurrences(loss).filter(is_same_value).filter_map(flag).collect())
}

/// The leaves of an arithmetic expression, from the left.
fn operands(expression: Node) -> impl Iterator<Item = Node> {
    let is_arithmetic = |node: &Node| node.is(Kind::Binary);
    expression.subtree().filter(move |node| {
        !is_arithmetic(node)
            && node.ancestors().take_while(|it| expression.contains(*it)).all(|it| is_arithmetic(&it))
    })
}

fn is_rescaling<'a>(assignment: Node<'a>, loss: Node<'a>) -> bool {
    assignment.is(Kind::AugmentedAssignment)
        || assignment
            .field(Field::Right)
            .is_some_and(|value| operands(value).any(|it| it.text() == loss.text()))
}

/// The `total` of `total += loss * n`, `total = total + loss` or `total.append(loss)`.
fn store_of<'a>(program: &Program<'a>, used: Node<'a>) -> Option<Node<'a>> {
    let is_arithmetic = |node: &Node| node.is(Kind::Binary);
    let keeps_graph = |call: &&Call<'a>| is_among(call.name, "cpu to float clone mean sum");
    let result = std::iter::successors(Some(used), |it| {
        let call = program.call(it.parent()?.parent()?).filter(keeps_graph)?;
        (call.receiver() == Some(*it)).then_some(call.node)
    });
    let result = result.last()?;
    let value =
        result.ancestors().take_while(|it| is_arithmetic(it) || it.is(Kind::List)).last().unwrap_or(result);
    let user = value.parent()?;
    let target = user.field(Field::Left).filter(|_| value.fills(Field::Right));
    match user.kind() {
        Kind::AugmentedAssignment if user.operator() == "+=" => target,
        Kind::Assignment => target.filter(|target| operands(value).any(|it| it.text() == target.text())),
        Kind::Arguments => program.call(user.parent()?).filter(|call| call.name == "append")?.receiver(),
        _ => None,
    }
    .filter(|_| user.is(Kind::Arguments) || !program.is_without_gradients(used))
}

fn base(store: Node) -> Node {
    let table = |node: &Node| node.is(Kind::Subscript);
    std::iter::successors(Some(store), |it| Some(*it).filter(table)?.field(Field::Value))
        .last()
        .unwrap_or(store)
}

fn outlives<'a>(program: &Program<'a>, store: Node<'a>, repeat: Node<'a>) -> bool {
    let earlier_read = store.statement().occurrences(base(store)).next().unwrap_or(base(store));
    let bindings = program.reaching(earlier_read);
    base(store).is_reference()
        && (bindings.is_empty() || bindings.iter().any(|it| !repeat.contains(it.target)))
}

/// Whether the store, or something computed from it, gets a backward pass of its own.
fn is_differentiated<'a>(program: &Program<'a>, store: Node<'a>) -> bool {
    let holds_store = |node: Node<'a>| node.occurrences(base(store)).next().is_some();
    let nearby = program.calls_before(store).chain(program.calls_after(store));
    nearby.filter(|call| call.is_backward() || call.is_from("torch.autograd")).any(|call| {
        holds_store(call.node)
            || program
                .differentiated(call)
                .is_some_and(|loss| program.origins(loss).into_iter().any(holds_store))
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
            total = 0
            for x, y in loader:
                loss = criterion(model(x), y)
                loss.backward()
         !-     total += loss * len(x)
          +     total += loss.detach() * len(x)
         !-     curve.append(loss.mean().cpu())
          +     curve.append(loss.detach().mean().cpu())

            history = []
            for epoch in range(9):
                for x in loader:
                    loss = model(x)
                    loss.backward()
         !-     history += [loss]
          +     history += [loss.detach()]

            running = 0
            for batch in loader:
                outputs = model(**batch)
                outputs.loss.backward()
         !-     running += outputs.loss
          +     running += outputs.loss.detach()

            def train(history, total):
                for x in loader:
                    cost = model(x)
         !-         history['train'].append(cost)
          +         history['train'].append(cost.detach())
         !-         total = total + cost
          +         total = total + cost.detach()
                    cost = cost / steps
                    scaler.scale(cost).backward()
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            total = 0
            for x in loader:
                loss = model(x)
                loss.backward()
                total += loss.item() + float(loss) + loss.detach()
                total += loss.mean().item() + loss.cpu().detach() + other.to(loss)
                with torch.no_grad():
                    total += loss
                loss = loss.item()
                total += loss

            for sequence in loader:
                total = 0
                for x in sequence:
                    loss = model(x)
                    total += loss
                total.backward()

            losses = []
            for x in loader:
                loss = model(x)
                loss.backward(retain_graph=True)
                losses.append(loss)
            mean = torch.stack(losses).mean()
            mean.backward()

            for x in loader:
                parts = []
                loss = model(x)
                parts.append(loss)
                loss.backward()
        ",
        );
    }
}
