//! A Lightning `training_step` that computes a loss and does not return it.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::edit::{self, Edit};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "training-step-returns-nothing";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.classes().iter().filter_map(|class| inspect(program, *class)).collect()
}

fn inspect<'a>(program: &Program<'a>, class: Node<'a>) -> Option<Pitfall> {
    let step = program.method(class, "training_step").filter(|it| it.scope() == class)?;
    let is_nothing = |value: Node<'a>| matches!(value.kind(), Kind::Return | Kind::None);
    let is_manual = |word: &str| is_among(word, "automatic_optimization manual_backward optimizers backward");
    let is_loss =
        |node: &Node<'a>| node.is(Kind::Identifier) && node.is_assigned() && node.text().contains("loss");
    let loss = step.subtree().rfind(is_loss)?;
    // At the end of the file it is still being typed.
    let is_followed = step.root().subtree().next_back().is_some_and(|last| step.precedes(last));
    if !step.returned().all(is_nothing)
        || !is_followed
        || step.decorators().next().is_some()
        || !program.bases(class).any(|base| base.name() == "LightningModule")
        || program.lineage(class).any(|it| it.words().any(is_manual))
    {
        return None;
    }
    let message =
        format!("`training_step` does not return `{}`, so Lightning skips every update", loss.text());
    let pitfall = Pitfall::new(CARD, step.field(Field::Name)?, message);
    Some(pitfall.with_fix(format!("Return `{}`", loss.text()), fix(program, step, loss)))
}

fn fix<'a>(program: &Program<'a>, step: Node<'a>, loss: Node<'a>) -> Option<Vec<Edit>> {
    let body = step.field(Field::Body)?;
    let is_final =
        loss.text() == "loss" && loss.unconditional_in() == body && step.returned().next().is_none();
    let is_detached =
        program.calls_in(loss.statement()).iter().any(|call| is_among(call.name, "item detach"));
    let edit = edit::line_after(body.last_child()?, "return loss")?;
    (is_final && !is_detached).then(|| vec![edit])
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
            class Task(pl.LightningModule):
         !      def training_step(self, batch):
                    loss = F.mse_loss(*batch)
                    self.log('loss', loss)
          +         return loss
                def configure_optimizers(self): ...
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            class Task(pl.LightningModule):
                def training_step(self, batch):
                    loss = F.mse_loss(*batch)
                    if loss.isnan():
                        return None
                    return {'loss': loss}
                def configure_optimizers(self): ...

            class Task(pl.LightningModule):
                def training_step(self, batch):
                    loss = F.mse_loss(*batch)
                    self.manual_backward(loss)
                def configure_optimizers(self): ...

            class Memory(pl.LightningModule):
                def training_step(self, batch):
                    self.features.append(self(batch))
                def configure_optimizers(self): ...

            class Trainer:
                def training_step(self, batch):
                    loss = F.mse_loss(*batch)
                def report(self): ...
        ",
        );
    }
}
