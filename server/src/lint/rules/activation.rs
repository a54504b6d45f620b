//! A loss that is given probabilities where it expects logits, or the reverse.

use crate::lint::Pitfall;
use crate::lint::losses::{Family, Loss, is_about_model};
use crate::lint::output::{Activation, Ending, Search};
use crate::lint::torch::is_among;
use crate::python::call::Call;
use crate::python::edit::{self, Edit, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CROSS_ENTROPY: &str = "softmax-before-cross-entropy";
const BCE: &str = "sigmoid-before-bce-with-logits";
const BCE_OF_SOFTMAX: &str = "softmax-before-bce-with-logits";
const NLL: &str = "softmax-before-nll-loss";
const NLL_OF_EXP: &str = "exp-before-nll-loss";
const NLL_OF_LOGITS: &str = "logits-into-nll-loss";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls().iter().filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, call: &Call<'a>) -> Option<Pitfall> {
    let pitfalls = program.losses(call).into_iter().filter_map(|loss| inspect_as(program, call, loss));
    // Where the loss is a choice, a softmax was meant for the cross entropy among them.
    pitfalls.min_by_key(|pitfall| pitfall.card == BCE_OF_SOFTMAX)
}

fn inspect_as<'a>(program: &Program<'a>, call: &Call<'a>, loss: Loss<'a>) -> Option<Pitfall> {
    let Loss { name, input, .. } = loss;
    let (problem, cards): (_, &[_]) = match loss.family {
        Family::CrossEntropy => ("applies softmax itself", &[(Activation::Softmax, CROSS_ENTROPY)]),
        Family::BinaryWithLogits => {
            ("applies sigmoid itself", &[(Activation::Sigmoid, BCE), (Activation::Softmax, BCE_OF_SOFTMAX)])
        }
        Family::NegativeLogLikelihood => (
            "expects log-probabilities",
            &[(Activation::Softmax, NLL), (Activation::Exp, NLL_OF_EXP), (Activation::Linear, NLL_OF_LOGITS)],
        ),
    };
    let wanted: Vec<_> = cards.iter().map(|(activation, _)| *activation).collect();
    // Where a script chooses among several, one wrong pair is a mistake unless the two choices go together.
    let go_together = program.has_alternative(call) || (loss.is_optional && may_follow_model(program, call));
    let ending = Search { program, wanted: &wanted, in_any_model: !go_together }.ending_of(input)?;
    // Beside the call, an activation may be chosen together with the loss.
    if loss.is_optional && ending.node.class().is_none_or(|model| model.contains(call.node)) {
        return None;
    }
    // A function whose every caller makes the mistake has the finding itself.
    let mut inner_calls = program.functions_run(call).into_iter().flat_map(|it| program.calls_in(it));
    if inner_calls.any(|inner| is_flagged(program, inner, &wanted)) {
        return None;
    }
    let (_, card) = *cards.iter().find(|(activation, _)| *activation == ending.activation)?;

    let message = format!("`{name}` {problem}, but its input comes from `{}`", ending.node.text());
    let pitfall =
        Pitfall::new(card, input, message).with_related(ending.node, "The loss's input comes from here");
    let assumption = "nothing but the loss needs the probabilities";
    let safety = Safety::known(
        program.loss_name(call).is_some() && is_private(program, input, ending.node),
        assumption,
    );
    Some(match card {
        NLL_OF_LOGITS => pitfall,
        NLL => pitfall.with_rated_fix("Use `log_softmax`", logarithm(program, ending), safety),
        NLL_OF_EXP => pitfall.with_rated_fix("Pass the log-probabilities", removal(program, ending), safety),
        _ => pitfall.with_rated_fix("Pass the logits", removal(program, ending), safety),
    })
}

fn is_flagged<'a>(program: &Program<'a>, call: &Call<'a>, wanted: &[Activation]) -> bool {
    let search = Search { program, wanted, in_any_model: !program.has_alternative(call) };
    program.losses(call).into_iter().any(|loss| search.ending_of(loss.input).is_some())
}

/// Whether one of the losses to choose from suits probabilities, or the choice looks at the model.
fn may_follow_model<'a>(program: &Program<'a>, call: &Call<'a>) -> bool {
    program.makers(call.callee).into_iter().any(|maker| {
        let suits = |it: &Call<'a>| is_among(it.name, "BCELoss NLLLoss MSELoss L1Loss KLDivLoss");
        program.call(maker).is_some_and(suits) || maker.conditions().any(is_about_model)
    })
}

/// Whether nothing but the loss sees the activation's result.
fn is_private<'a>(program: &Program<'a>, input: Node<'a>, activation: Node<'a>) -> bool {
    let is_only_use = |name: Node<'a>| name.is(Kind::Identifier) && program.uses(name) == Some(vec![input]);
    activation == input || activation.assigned_to().is_some_and(is_only_use)
}

fn removal<'a>(program: &Program<'a>, ending: Ending<'a>) -> Option<Vec<Edit>> {
    if let Some(sequential) = program.call_given(ending.node).filter(|call| call.is_nn("Sequential")) {
        let previous = sequential.arguments().take_while(|layer| *layer != ending.node).last()?;
        let range = previous.end()..ending.node.end();
        let is_plain = !previous.source()[previous.end()..ending.node.start()].contains(['#', '(', ')']);
        return is_plain.then(|| vec![edit::splice(previous, range, "")]);
    }
    let applied = program.call(ending.applied_by?).filter(|call| call.keyword("dtype").is_none())?;
    let is_method = applied.node == ending.node && applied.receiver().is_some();
    edit::unwrap(applied.node, if is_method { applied.receiver()? } else { applied.argument(0, "input")? })
}

fn logarithm<'a>(program: &Program<'a>, ending: Ending<'a>) -> Option<Vec<Edit>> {
    let name = program.call(ending.node)?.callee.field(Field::Attribute)?;
    match name.text() {
        "softmax" => Some(vec![edit::before(name, "log_")]),
        "Softmax" => Some(vec![edit::before(name, "Log")]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{BCE, BCE_OF_SOFTMAX, CROSS_ENTROPY, NLL, NLL_OF_EXP, NLL_OF_LOGITS};
    use crate::lint::tests::assert_marked;

    #[test]
    fn flags_and_fixes_softmax_before_cross_entropy() {
        assert_marked(
            CROSS_ENTROPY,
            "
         !- F.cross_entropy(F.softmax(model(x), dim=1), y)
          + F.cross_entropy(model(x), y)

            criterion = nn.CrossEntropyLoss().cuda()
          - p = model(x).softmax(1)
          + p = model(x)
         !  criterion(p, y)

          - p = torch.softmax(model(x), 1)
          + p = model(x)
         ?  F.cross_entropy(p, y)
            print(p.max())

            class Net(nn.Module):
                def __init__(self):
          -         self.head = nn.Sequential(nn.Linear(2, 2), nn.Softmax(1))
          +         self.head = nn.Sequential(nn.Linear(2, 2))
                def forward(self, x):
                    return self.head(x).view(-1, 2)
            def train(model, loss_fn):
         ?      loss_fn(model(x), y)
            train(nn.DataParallel(Net()).to(device), loss_fn=nn.CrossEntropyLoss())

            from apex import amp, parallel
          - model = nn.Sequential(nn.Linear(2, 2), nn.Softmax(1))
          + model = nn.Sequential(nn.Linear(2, 2))
            model, optimizer = amp.initialize(model, optimizer)
         ?  F.cross_entropy(parallel.DistributedDataParallel(model)(x), y)
            F.cross_entropy(WithHead(model)(x), y)

            class Net(nn.Module):
                def forward(self, x):
          -         return x.softmax(1)
          +         return x
            criterion = nn.BCEWithLogitsLoss() if binary else nn.CrossEntropyLoss()
         ?  criterion(Net()(x), y)
        ",
        );
    }

    #[test]
    fn accepts_logits_and_soft_targets() {
        assert_marked(CROSS_ENTROPY, "
            logits = model(x)
            p = F.softmax(logits, 1)
            F.cross_entropy(logits, p) + F.cross_entropy(p.log(), y) + F.cross_entropy(F.log_softmax(logits), y)

            class Net(nn.Module):
                def forward(self, x):
                    if not self.training:
                        x = x.softmax(1)
                    return x
            F.cross_entropy(Net()(x), y)
        ");
    }

    #[test]
    fn flags_and_fixes_sigmoid_before_bce_with_logits() {
        assert_marked(
            BCE,
            "
         !- nn.BCEWithLogitsLoss()(torch.sigmoid(a + b), y)
          + nn.BCEWithLogitsLoss()(a + b, y)

            class Coder(nn.Module):
                def forward(self, x):
          -         return x, x.sigmoid()
          +         return x, x
                def loss(self, x):
                    code, image = self(x)
         ?          return F.binary_cross_entropy_with_logits(image[mask], x)

          - p = torch.sigmoid(z := model(x))
          + p = (z := model(x))
         !  F.binary_cross_entropy_with_logits(p, y)

          - model = nn.Sequential(nn.Linear(2, 1), nn.Sigmoid())
          + model = nn.Sequential(nn.Linear(2, 1))
         ?  F.binary_cross_entropy_with_logits(model(x).squeeze(), y)

            class Net(nn.Module):
                def forward(self, x):
          -         return torch.sigmoid(x)
          +         return x
            criterion = nn.BCEWithLogitsLoss() if binary else Dice()
         ?  criterion(Net()(x), y)

            criterion = nn.BCEWithLogitsLoss() if stable else nn.BCELoss()
            if not stable:
                criterion(z.sigmoid(), y)

            nn.BCELoss()(torch.sigmoid(a), y) + nn.BCEWithLogitsLoss()(a, torch.sigmoid(b))
        ",
        );
    }

    #[test]
    fn flags_and_fixes_softmax_before_nll_loss() {
        assert_marked(
            NLL,
            "
         !- F.nll_loss(F.softmax(z, 1), y)
          + F.nll_loss(F.log_softmax(z, 1), y)

            F.nll_loss(F.log_softmax(z, 1), y) + F.nll_loss(torch.log(F.softmax(z, 1)), y)

            def masked_loss(scores, y, mask):
                return F.nll_loss(scores * mask, y)
            def weighted_loss(scores, y, weights):
                return F.nll_loss(scores * weights, y)
         ?- masked_loss(F.softmax(z, 1), y, mask)
          + masked_loss(F.log_softmax(z, 1), y, mask)
            masked_loss(F.log_softmax(z, 1), y, mask) + weighted_loss(F.softmax(z, 1), y, weights)

            chance = -F.nll_loss(F.softmax(z, 1), y, reduction='none')
            focal = -(1 - chance) ** 2 * chance.log()
        ",
        );
    }

    #[test]
    fn flags_and_fixes_softmax_before_bce_with_logits() {
        assert_marked(
            BCE_OF_SOFTMAX,
            "
         !- F.binary_cross_entropy_with_logits(z.softmax(1), y)
          + F.binary_cross_entropy_with_logits(z, y)

            F.binary_cross_entropy(z.softmax(1), y) + F.binary_cross_entropy_with_logits(z, t.softmax(1))
        ",
        );
    }

    #[test]
    fn flags_and_fixes_exp_before_nll_loss() {
        assert_marked(
            NLL_OF_EXP,
            "
            model = nn.Sequential(nn.Linear(2, 2), nn.LogSoftmax(1))
         !- nn.NLLLoss()(torch.exp(model(x)), y)
          + nn.NLLLoss()(model(x), y)

            logp = F.log_softmax(z, 1)
            chances = logp.exp()
            F.nll_loss(logp, y) + F.nll_loss(unknown.exp(), y) + F.nll_loss(chances.log(), y)
        ",
        );
    }

    #[test]
    fn flags_logits_into_nll_loss() {
        assert_marked(
            NLL_OF_LOGITS,
            "
            model = nn.Sequential(nn.ReLU(), nn.Linear(2, 2))
         !  F.nll_loss(model(x), y)

            model = nn.Sequential(nn.Linear(2, 2), nn.LogSoftmax(1))
            F.nll_loss(model(x), y)

            model = nn.Sequential(nn.Linear(2, 2))
            model.append(nn.LogSoftmax(1))
            F.nll_loss(model(x), y)
        ",
        );
    }

    #[test]
    fn follows_one_of_several_results() {
        assert_marked(
            CROSS_ENTROPY,
            "
            class Net(nn.Module):
                def forward(self, x, with_features=False):
                    if with_features:
                        return x, x.softmax(1), x
          -         return x.softmax(1), x
          +         return x, x
            model = Net()
            scores, extra = model(x)
         ?  F.cross_entropy(F.interpolate(scores, size), y)
            F.cross_entropy(extra, y)

            class Net(nn.Module):
                def forward(self, x):
          -         return {'out': x.softmax(1), 'aux': x}
          +         return {'out': x, 'aux': x}
            results, enlarge = Net()(x), nn.Upsample(size)
         ?  F.cross_entropy(enlarge(results['out']).narrow(0, 0, n), y)
            F.cross_entropy(results['aux'], y)

            class Net(nn.Module):
                def forward(self, x):
          -         return x.softmax(1), x, x
          +         return x, x, x
            first, *rest = Net()(x)
         ?  F.cross_entropy(first, y)
            *rest, last = Net()(x)
            F.cross_entropy(last, y)
        ",
        );
    }

    #[test]
    fn weighs_a_choice_of_both_model_and_loss() {
        assert_marked(
            BCE,
            "
            class Chances(nn.Module):
                def forward(self, x):
          -         return x.sigmoid()
          +         return x
            model = Chances() if small else Other()
            criterion = Dice() if dice else nn.BCEWithLogitsLoss()
         ?  criterion(model(x), y)

            class Chances(nn.Module):
                def forward(self, x):
                    return x.sigmoid()
            model = Chances() if small else Other()
            criterion = nn.BCELoss() if plain else nn.BCEWithLogitsLoss()
            criterion(model(x), y)
            criterion = Dice() if args.model == 'chances' else nn.BCEWithLogitsLoss()
            criterion(model(x), y)
        ",
        );
    }
}
