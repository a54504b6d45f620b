//! A learning-rate scheduler that steps before the optimizer ever has.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind};

const CARD: &str = "scheduler-stepped-too-early";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls_named("step").filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, call: &Call<'a>) -> Option<Pitfall> {
    let scheduler = call.receiver().filter(|it| !call.has_arguments() && program.is_scheduler(*it))?;
    // A scheduler of the user's own may be made to be stepped first.
    let is_foreign =
        |maker| program.call(maker).is_some_and(|it| !it.is_from("torch") && !it.is_from("transformers"));
    let block = call.node.unconditional_in();
    let guard = block.parent().filter(|it| it.is(Kind::If)).and_then(|it| it.field(Field::Condition));
    // Under a test of the epoch it may wait for the first step; under `if scheduler` it does not.
    let is_plain_guard =
        guard.is_some_and(|it| it.words().all(|word| scheduler.words().any(|own| own == word)));
    let statement = if is_plain_guard { block.parent()? } else { call.node.statement() };
    let step_in = |region| {
        program
            .trace(region)
            .into_iter()
            .find(|it| program.stepped(it).is_some() || program.trains_elsewhere(it))
    };
    let body = statement.parent().filter(|body| body.fills(Field::Body))?;
    let (anchor, step) = std::iter::successors(statement.next_sibling(), |it| it.next_sibling())
        .find_map(|it| Some((it, step_in(it)?)))?;
    let mut earlier = program.calls_before(call.node);
    let has_stepped = earlier.any(|it| step_in(it.node).is_some());
    // A loop of nothing but steps winds the schedule forward to resume it.
    let trains = program.trace(body).iter().any(|it| it.is_backward() || program.trains_elsewhere(it));
    if has_stepped || !trains || program.makers(scheduler).into_iter().any(is_foreign) {
        return None;
    }
    let skips = !statement.always_reaches(anchor) || anchor.may_jump_out();
    let edits = edit::move_after(statement, anchor);
    let edits = edits.filter(|_| call.node.is_all_of(statement) && !skips);
    let message = format!(
        "`{}` runs before `{}`, so the schedule's first rate is skipped",
        call.callee.text(),
        step.callee.text()
    );
    let pitfall =
        Pitfall::new(CARD, call.node, message).with_related(step.node, "The optimizer first steps here");
    Some(pitfall.with_fix("Step the scheduler after the optimizer", edits))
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
            decay = optim.lr_scheduler.StepLR(optimizer, 3)
            for epoch in range(9):
         !-     decay.step()
                for x in loader:
                    model(x).backward()
                    optimizer.step()
          +     decay.step()

            for epoch in range(9):
                if scheduler:
         !          scheduler.step()
                    rate = scheduler.get_last_lr()
                print(rate)
                model(x).backward()
                optimizer.step()

            def train():
                model(x).backward()
                scaler.step(optimizer)
            for epoch in range(9):
          -     if scheduler is not None:
         !-         scheduler.step()
                train()
          +     if scheduler is not None:
          +         scheduler.step()
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            for x in loader:
                model(x).backward()
                opt_g.step()
                scheduler_g.step()
                opt_d.step()
                scheduler_d.step()

            for epoch in range(9):
                if epoch > 0:
                    scheduler.step()
                model(x).backward()
                optimizer.step()

            for _ in range(resumed):
                scheduler.step()
            model(x).backward()
            optimizer.step()

            scheduler = Warmup(optimizer)
            for x in loader:
                scheduler.step()
                model(x).backward()
                optimizer.step()
        ",
        );
    }
}
