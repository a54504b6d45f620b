//! A backward pass on a loss that has been cut off from the model.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "loss-cut-from-graph";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls().iter().filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, backward: &Call<'a>) -> Option<Pitfall> {
    let loss = program.differentiated(backward)?;
    // Code that reads the gradient of the copy has made a new leaf on purpose.
    if loss.nearby_occurrences().filter_map(Node::parent).any(|user| user.name() == "grad") {
        return None;
    }
    let forced = forced_flag(loss);
    if let Some(forced) = forced.filter(|_| is_loss(program, loss)) {
        let message = format!(
            "`{}` needs this only if it is cut off from the model, which then never learns",
            loss.text()
        );
        return Some(Pitfall::new(CARD, forced, message));
    }
    let keeps_history = |call: &Call<'a>| {
        let keeps = matches!(call.name, "requires_grad_" | "mean" | "sum");
        call.receiver().filter(|_| keeps).or(call.rearranged().filter(|_| call.name != "detach"))
    };
    // One branch may well give a constant, as for an empty batch.
    let [cut] = program.origins_through(loss, keeps_history)[..] else { return None };
    let inner = severed(program, cut)?;
    let flagged = if cut.file() == loss.file() { cut } else { loss };
    let message = format!("`{}` starts a new graph, so `backward()` never reaches the model", cut.text());
    let whole = std::iter::successors(Some(cut), |node| {
        program.call(node.parent()?.parent()?).filter(|it| it.name == "requires_grad_").map(|it| it.node)
    });
    let attached =
        program.call(inner).and_then(|call| severed(program, call.node)).or(severed(program, inner));
    let attached = attached.unwrap_or(inner);

    let whole = whole.last()?;
    let edits = match whole.assigned_to() {
        Some(target) if target.text() == attached.text() => {
            edit::remove(whole.statement()).map(|edit| vec![edit])
        }
        _ => edit::unwrap(whole, attached),
    };
    let edits = edits.filter(|_| is_loss(program, attached) && cut.scope() == loss.scope());
    // Setting the flag raises an error once the loss has its graph again.
    let edits = edits.and_then(|mut edits| {
        if let Some(forced) = forced {
            edits.push(edit::remove(forced.statement())?);
        }
        Some(edits)
    });
    let safety = Safety::known(program.has_graph(attached), "the loss is computed with gradients");
    let pitfall = Pitfall::new(CARD, flagged, message).with_related(cut, "The graph is cut here");
    Some(pitfall.with_rated_fix("Use the loss as it was computed", edits, safety))
}

/// The `loss.requires_grad = True` that makes a computed loss pass for one with a graph.
fn forced_flag(loss: Node) -> Option<Node> {
    let flags = loss.nearby_occurrences().filter_map(Node::parent);
    let mut assignments =
        flags.filter(|it| it.name() == "requires_grad" && it.is_assigned()).filter_map(Node::parent);
    assignments
        .find(|it| it.dominates(loss) && it.field(Field::Right).is_some_and(|value| value.is(Kind::True)))
}

fn is_loss<'a>(program: &Program<'a>, value: Node<'a>) -> bool {
    program.all_calls(&program.origins(value), |call| program.loss_name(call).is_some())
}

/// The computed value that this expression copies without its history.
fn severed<'a>(program: &Program<'a>, cut: Node<'a>) -> Option<Node<'a>> {
    let Some(call) = program.call(cut) else { return cut.object().filter(|_| cut.name() == "data") };
    let inner = match call.name {
        "detach" | "item" => call.receiver()?,
        "tensor" | "Tensor" | "FloatTensor" | "Variable" | "from_numpy" if call.is_from("torch") => {
            call.argument(0, "data")?
        }
        _ => return None,
    };
    let is_constant = |origin: &Node<'a>| {
        origin.words().next().is_none()
            || program.call(*origin).is_some_and(|it| program.is_tensor(it.node) && it.name != "stack")
    };
    let origins = program.origins(inner);
    let is_computed = inner.words().any(|word| word.to_lowercase().contains("loss"))
        || cut.statement().field(Field::Left).is_some_and(|target| {
            target.name().contains("loss") || inner.words().any(|word| word == target.text())
        })
        || is_loss(program, inner)
        || (inner.is(Kind::List) && inner.children().any(|item| is_loss(program, item)));
    (is_computed && !inner.is(Kind::String) && !origins.iter().all(is_constant)).then_some(inner)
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
            loss = F.l1_loss(model(x), y)
         !- loss = torch.tensor(loss.item(), requires_grad=True)
            loss.backward()

            criterion = nn.MSELoss()
         !- cost = criterion(model(x), y).detach().requires_grad_()
          + cost = criterion(model(x), y)
            cost.backward()

            loss = F.mse_loss(model(x).argmax(1).float(), y)
         ?- loss = torch.tensor(loss.item(), requires_grad=True)
            loss.backward()

            loss = F.mse_loss(model(x).argmax(1).float(), y)
         !  loss.requires_grad = True
            loss.backward()

            loss = F.l1_loss(model(x), y)
         !- loss = loss.detach()
          - loss.requires_grad = True
            loss.backward()

            near, far = F.l1_loss(a, y), F.l1_loss(b, y)
         !  torch.tensor([near, far], requires_grad=True).sum().backward()

            from torch.autograd import Variable
            def distance(a, b):
                loss = np.abs(a - b).sum()
         !      return Variable(loss.data, requires_grad=True)
            distance(model(x), y).backward()
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            loss = F.l1_loss(model(x), teacher(x).detach())
            logged = loss.detach()
            loss.backward()

            loss = torch.tensor(0.0, requires_grad=True)
            for x in loader:
                loss = loss + model(x)
            loss.backward()

            loss = torch.tensor([1.0, 2.0], requires_grad=True)
            loss.sum().backward()

            loss = first_loss.detach().requires_grad_()
            loss.backward()
            first_loss.backward(loss.grad)
        ",
        );
    }
}
