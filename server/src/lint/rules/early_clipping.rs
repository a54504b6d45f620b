//! Gradients that are clipped before the backward pass has computed them.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit::{self, Edit};
use crate::python::program::Program;
use crate::python::syntax::Field;

const CARD: &str = "clipping-before-backward";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program
        .calls()
        .iter()
        .filter(|call| is_clipping(call))
        .filter_map(|call| inspect(program, call))
        .collect()
}

fn is_clipping(call: &Call) -> bool {
    call.is_clipping() || (call.definition.is_none() && call.name.starts_with("clip_grad_"))
}

fn inspect<'a>(program: &Program<'a>, clip: &Call<'a>) -> Option<Pitfall> {
    let round = clip.node.loops().next().unwrap_or(clip.node.scope()).field(Field::Body)?;
    let mut trace = program.trace(round);
    trace.retain(|call| !call.node.excludes(clip.node));
    let (earlier, later) = trace.split_at(trace.iter().position(|call| call.node == clip.node)?);
    let is_step = |call: &Call<'a>| program.stepped(call).is_some();

    let last_event = earlier.iter().rfind(|call| call.is_backward() || is_step(call));
    let mut events =
        later[1..].iter().filter(|call| call.is_backward() || is_step(call) || is_clipping(call));
    let backward = events.next().filter(|call| call.is_backward())?;
    let step = events.find(|call| !call.is_backward()).filter(|call| is_step(call))?;
    if last_event.is_some_and(|call| call.is_backward()) {
        return None;
    }
    let message = format!("`{}` runs before `backward()`, so the new gradients are never clipped", clip.name);
    let pitfall =
        Pitfall::new(CARD, clip.node, message).with_related(backward.node, "The gradients are computed here");
    Some(pitfall.with_fix("Clip after the backward pass", fix(program, clip, backward, step)))
}

fn fix<'a>(
    program: &Program<'a>,
    clip: &Call<'a>,
    backward: &Call<'a>,
    step: &Call<'a>,
) -> Option<Vec<Edit>> {
    let anchor = backward.node.statement();
    let statement = clip.node.child_of(anchor.parent()?)?;
    // Under a scaler the gradients have to be unscaled first, and under accumulation they are not complete.
    let are_ready = !step.has_arguments()
        && anchor.always_reaches(step.node)
        && program
            .calls_after(anchor)
            .take_while(|it| it.node != step.node)
            .all(Call::leaves_gradients_alone);
    edit::move_after(statement, anchor).filter(|_| clip.node.is_all_of(statement) && are_ready)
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
            for x in loader:
                optimizer.zero_grad()
         !-     nn.utils.clip_grad_norm_(model.parameters(), 1)
                model(x).backward()
          +     nn.utils.clip_grad_norm_(model.parameters(), 1)
                optimizer.step()

            def train_batch(x):
          -     if limit:
         !-         nn.utils.clip_grad_value_(model.parameters(), limit)
                model(x).backward()
          +     if limit:
          +         nn.utils.clip_grad_value_(model.parameters(), limit)
                optimizer.step()

            for x in loader:
         !      accelerator.clip_grad_norm_(model.parameters(), 1)
                scaler.scale(model(x)).backward()
                scaler.step(optimizer)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            for x in loader:
                first.backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1)
                second.backward()
                optimizer.step()

            for x in loader:
                if ready:
                    nn.utils.clip_grad_norm_(model.parameters(), 1)
                    optimizer.step()
                model(x).backward()

            for x in loader:
                critic_pass(x)
                nn.utils.clip_grad_norm_(critic.parameters(), 1)
                model(x).backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1)
                optimizer.step()
        ",
        );
    }
}
