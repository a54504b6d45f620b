//! A layer that is built, with new random weights, each time `forward` runs.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "layer-created-in-forward";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls().iter().filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, call: &Call<'a>) -> Option<Pitfall> {
    let forward = Some(call.node.scope()).filter(|it| it.is(Kind::Function) && it.name() == "forward")?;
    // A new normalisation layer starts as the plain function, which may be all that is wanted.
    let is_plain_function =
        call.is_from("torch.nn") && matches!(call.name, "LayerNorm" | "GroupNorm" | "RMSNorm");
    if !program.makes_weights(call) || !program.is_module_class(forward.scope()) || is_plain_function {
        return None;
    }
    let moved =
        |node: &Node<'a>| program.call(node.parent()?.parent()?).filter(|it| it.moved() == Some(*node));
    let layer = std::iter::successors(Some(call.node), |node| moved(node).map(|it| it.node)).last()?;
    let is_applied = match layer.assigned_to() {
        // Under a condition, an attribute is probably built only once.
        Some(target)
            if target.is(Kind::Attribute) && Some(layer.unconditional_in()) != forward.field(Field::Body) =>
        {
            false
        }
        // Any use but a call may be giving it weights from elsewhere.
        Some(target) => {
            let mut uses = forward.occurrences(target).peekable();
            uses.peek().is_some() && uses.all(|it| it.fills(Field::Function) || it.is_assigned())
        }
        None => layer.fills(Field::Function),
    };
    let message =
        format!("`{}` is built anew on every call, so its weights are never trained", call.callee.text());
    is_applied.then(|| Pitfall::new(CARD, call.node, message))
}

#[cfg(test)]
mod tests {
    use super::CARD;
    use crate::lint::tests::assert_marked;

    #[test]
    fn flags_without_a_fix() {
        assert_marked(
            CARD,
            "
            class Net(nn.Module):
                def forward(self, x):
         !          x = nn.Conv2d(3, 3, 1).to(x.device)(x)
         !          self.head = nn.Linear(x.shape[1], 2)
                    return self.head(x)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            class Net(nn.Module):
                def forward(self, x):
                    x = nn.ReLU()(nn.BatchNorm2d(3, affine=False)(x))
                    if self.head is None:
                        self.head = nn.Linear(x.shape[1], 2)
                    blur = nn.Conv2d(3, 3, 3)
                    blur.weight = self.kernel
                    return self.head(blur(x))
        ",
        );
    }
}
