//! `nn.Parameter(...).to(device)`, which is a plain tensor and no longer a parameter.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Kind, Node};

const CARD: &str = "parameter-moved-after-wrapping";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls().iter().filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, call: &Call<'a>) -> Option<Pitfall> {
    // `.float()` and `.cpu()` nearly always find nothing to change, and give back the parameter itself.
    let moved = call.moved().filter(|_| !matches!(call.name, "float" | "cpu"))?;
    let parameter = program.call(moved).filter(|inner| inner.is_nn("Parameter"))?;
    let target = call.node.assigned_to()?;
    let data = parameter.argument(0, "data")?;
    let is_frozen = parameter.argument(1, "requires_grad").is_some_and(|it| !it.is(Kind::True));
    let is_already_there =
        call.first_argument().is_some_and(|to| data.text().contains(to.text()) || to.string() == Some("cpu"));
    if is_frozen || is_already_there {
        return None;
    }
    let suffix = moved.end()..call.node.end();
    let movement = &call.node.source()[suffix.clone()];
    let mut edits = edit::call_on(data, movement);
    edits.push(edit::splice(call.node, suffix, ""));
    let message = format!(
        "`.{}()` copies the parameter into a plain tensor, so `{}` is never trained",
        call.name,
        target.text()
    );
    let edits = movement.starts_with('.').then_some(edits);
    let pitfall = Pitfall::new(CARD, call.node, message);
    Some(pitfall.with_rated_fix("Move the data before wrapping it", edits, safety(program, target)))
}

/// A parameter cannot be changed in place or replaced by a plain tensor, and it has a key in checkpoints.
fn safety<'a>(program: &Program<'a>, target: Node<'a>) -> Safety {
    let owner = target.owning_class().unwrap_or(target.scope());
    let is_changed = |used: Node<'a>| {
        let is_written = |user: Node<'a>| user.is_assigned() || user.name().ends_with('_');
        used.is_assigned() || used.parent().is_some_and(is_written)
    };
    let mut uses = owner.occurrences(target).chain(program.outside_uses(owner, target.name()));
    let unchanged = Safety::known(!uses.any(is_changed), format!("nothing overwrites `{}`", target.text()));
    unchanged.and(Safety::known(!program.may_load_checkpoint(), "no checkpoint from before is loaded"))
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
         !- self.scale = nn.Parameter(torch.ones(3)).to(device)
          + self.scale = nn.Parameter(torch.ones(3).to(device))

         ?- self.gain = nn.Parameter(one).cuda()
          + self.gain = nn.Parameter(one.cuda())
            self.gain.clamp_(0, 1)

            from torch.nn.parameter import Parameter
         !- w = Parameter(2 * start, requires_grad=True).cuda()
          + w = Parameter((2 * start).cuda(), requires_grad=True)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            a = nn.Parameter(torch.ones(3).to(device))
            b = nn.Linear(3, 3).to(device)
            c = nn.Parameter(torch.ones(3, device=device)).to(device)
            d = nn.Parameter(table, requires_grad=False).to(device)
            e = self.weight.to(x.dtype)
        ",
        );
    }
}
