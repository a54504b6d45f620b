//! Gradients that are clipped while `GradScaler` still has them multiplied by its scale.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit;
use crate::python::program::Program;

const CARD: &str = "clipping-scaled-gradients";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program
        .calls()
        .iter()
        .filter(|call| call.is_clipping())
        .filter_map(|call| inspect(program, call))
        .collect()
}

fn inspect<'a>(program: &Program<'a>, clip: &Call<'a>) -> Option<Pitfall> {
    let is_on_path = |call: &&Call<'a>| !call.node.excludes(clip.node);
    let backward = program.calls_before(clip.node).filter(|it| it.is_backward()).find(is_on_path)?;
    let scaler = program.call(backward.receiver()?).filter(|call| call.name == "scale")?.receiver()?;
    let on_path = || program.calls_after(backward.node).filter(is_on_path);
    let is_scalers =
        |call: &Call<'a>| call.name == "step" && call.receiver().is_some_and(|it| it.text() == scaler.text());
    let step = on_path().find(|call| is_scalers(call)).filter(|it| clip.node.precedes(it.node))?;
    let is_unscaling = |word: &str| word.contains("unscale") || word == "get_scale";
    let may_unscale = |call: &Call<'a>| {
        call.node.lies_between(backward.node, clip.node)
            && (program.mentions(call.node, is_unscaling) || call.is_given(scaler))
    };
    if on_path().any(may_unscale) || program.mentions(clip.node.scope(), |word| word == "get_scale") {
        return None;
    }
    let code = format!("{}.unscale_({})", scaler.text(), step.argument(0, "optimizer")?.text());
    // Unscaling twice before one step is an error, and so is unscaling while gradients still accumulate.
    let round = on_path().take_while(|call| !call.is_backward());
    let is_once_per_step = step.node.unconditional_in().contains(clip.node)
        && clip.node.loops().next() == step.node.loops().next()
        && clip.node.always_reaches(step.node)
        && round.filter(|call| call.is_clipping() || is_scalers(call) || call.name == "unscale_").count()
            == 2;
    let edits =
        edit::line_before(clip.node.statement(), &code).filter(|_| is_once_per_step).map(|edit| vec![edit]);
    let message = format!("The gradients are still scaled here; `{code}` has to come first");
    Some(Pitfall::new(CARD, clip.node, message).with_fix(format!("Add `{code}`"), edits))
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
            scaler.scale(loss).backward()
            if limit:
          +     scaler.unscale_(adam)
         !      nn.utils.clip_grad_norm_(model.parameters(), limit)
            scaler.step(adam)

            for i, x in enumerate(loader):
                scaler.scale(model(x)).backward()
         !      torch.nn.utils.clip_grad_value_(model.parameters(), 1)
                if i % 4 == 3:
                    scaler.step(adam)

            for i, x in enumerate(loader):
                scaler.scale(model(x)).backward()
         !      torch.nn.utils.clip_grad_value_(model.parameters(), 1)
                if i % 4 != 3:
                    continue
                scaler.step(adam)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            scaler.scale(loss).backward()
            scaler.unscale_(adam)
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            scaler.step(adam)

            if amp:
                scaler.scale(loss).backward()
                scaler.step(adam)
            else:
                loss.backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1)

            scaler.scale(loss).backward()
            nn.utils.clip_grad_norm_(model.parameters(), scaler.get_scale())
            scaler.step(adam)
        ",
        );
    }
}
