//! `F.dropout` that stays on in evaluation, because `training` defaults to true.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::call::Call;
use crate::python::edit;
use crate::python::program::Program;
use crate::python::syntax::Kind;

const CARD: &str = "dropout-ignores-eval";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let is_dropout = |call: &&Call| {
        call.is_from("torch.nn.functional") && is_among(call.name, "dropout dropout1d dropout2d dropout3d")
    };
    program.calls().iter().filter(is_dropout).filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, call: &Call<'a>) -> Option<Pitfall> {
    let method = call.node.scope();
    let class =
        Some(method.scope()).filter(|class| class.is(Kind::Class) && program.is_module_class(*class))?;
    method.parameters().next().filter(|first| first.text() == "self")?;
    let is_off = call.argument(1, "p").is_some_and(|p| p.text().parse() == Ok(0.0));
    // Any test of the mode, or a method that only training calls, may already keep it out of evaluation.
    let is_guarded = method.subtree().any(|node| {
        matches!(node.kind(), Kind::If | Kind::Elif | Kind::Conditional)
            && node < call.node
            && node
                .children()
                .any(|test| !test.is(Kind::Block) && test.words().any(|word| word.contains("train")))
    });
    let name = class.name().to_lowercase();
    let samples_on_purpose = name.starts_with("mc") || name.contains("montecarlo") || name.contains("bayes");
    if call.argument(2, "training").is_some() || call.has_splat() || is_off || is_guarded {
        return None;
    }
    if samples_on_purpose || method.name().contains("train") {
        return None;
    }
    let edits = edit::add_keyword(call.node, "training=self.training").map(|edit| vec![edit]);
    let message =
        format!("`{}` without `training=` keeps dropping values after `model.eval()`", call.callee.text());
    Some(Pitfall::new(CARD, call.node, message).with_fix("Pass `training=self.training`", edits))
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
            class Net(nn.Module):
                def forward(self, x):
         !-         return F.dropout(x, 0.2)
          +         return F.dropout(x, 0.2, training=self.training)

            from torch.nn.functional import dropout2d as drop
            class Base(torch.nn.Module): pass
            class Net(Base):
                def forward(self, x):
         !-         return drop(x,)
          +         return drop(x, training=self.training,)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            class Net(nn.Module):
                def forward(self, x, **options):
                    x = F.dropout(x, 0.2, self.training) + F.dropout(x, training=True)
                    return F.dropout(x, p=0.0) + F.dropout(x, **options) + self.dropout(x)

            class Net(nn.Module):
                def forward(self, x):
                    if not self.training:
                        return x
                    return F.dropout(x)

            class MCDropout(nn.Module):
                def forward(self, x):
                    return F.dropout(x)

            def augment(x):
                return F.dropout(x)

            class Net(nn.Module):
                def forward(self, x, F):
                    return F.dropout(x)
        ",
        );
    }
}
