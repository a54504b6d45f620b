//! A model that is left in eval mode when the next epoch trains it.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Node};

const CARD: &str = "eval-mode-never-undone";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let evals = program.calls_named("eval").filter(|call| !call.has_arguments());
    evals
        .filter_map(|eval| {
            program.call_sites(eval.node).into_iter().find_map(|site| inspect(program, eval, site))
        })
        .collect()
}

/// `site` is the `eval()` itself, or a call that leads to it.
fn inspect<'a>(program: &Program<'a>, eval: &Call<'a>, site: Node<'a>) -> Option<Pitfall> {
    let model = eval.receiver()?;
    let is_model = |node: Node<'a>| node.is_reference() && program.may_be_same(node, model);
    let (body, trace) = site.loops().find_map(|repeat| {
        let body = repeat.field(Field::Body)?;
        Some((body, program.trace(body))).filter(|(_, trace)| trace.iter().any(|call| call.is_backward()))
    })?;
    let may_switch_back = |call: &&Call<'a>| match call.function() {
        Some(function) => program.is_unfinished(function.file(), function.start()),
        None if call.name == "train" => !call.receiver().is_some_and(|it| program.are_apart(it, model)),
        None => {
            call.name.contains("train")
                && (call.is_given(model)
                    || call.receiver().is_some_and(is_model)
                    || call.callee.text().starts_with("self."))
        }
    };
    if trace.iter().any(may_switch_back) {
        return None;
    }
    let (training, _) = trace.split_at(trace.iter().position(|call| call.node == eval.node)?);
    let backward = training.iter().rposition(|call| call.is_backward())?;
    let forward = training[..backward].iter().find(|call| is_model(call.callee))?;
    let is_switch = |call: &Call<'a>, name| call.name == name && call.receiver().is_some_and(is_model);
    let is_trained = training.iter().filter_map(|call| program.stepped(call)).any(|optimizer| {
        let models = program.optimized_by(optimizer);
        models.is_empty() || models.into_iter().any(is_model)
    });
    // A model that is in eval mode from the start is meant to be.
    let before_loop = program.calls_before(body).filter(|call| call.node.dominates(body));
    let starts_in_eval =
        before_loop.chain(training[..backward].iter().copied()).any(|it| is_switch(it, "eval"));
    let is_last_round = !site.can_reach(body.parent()?, |statement| body.precedes(statement));
    if !is_trained || starts_in_eval || is_last_round || program.is_made_in(model, body) {
        return None;
    }
    // The top of the epoch, or else of the loop in the function that trains.
    let anchor = match forward.node.child_of(body) {
        Some(statement) => Some(statement),
        None => forward.node.loops().last(),
    };
    let code = format!("{}.train()", forward.callee.text());
    let is_bound =
        |anchor: &Node<'a>| program.reaching(forward.callee).iter().all(|it| !anchor.contains(it.target));
    let edits =
        anchor.filter(is_bound).and_then(|anchor| edit::line_before(anchor, &code)).map(|edit| vec![edit]);
    let assumption = "no part of the model is meant to stay in eval mode";
    let safety = Safety::known(has_no_frozen_part(program, forward.callee, body), assumption);
    let message = format!("Nothing calls `{code}` after this, so training goes on in eval mode");
    let pitfall =
        Pitfall::new(CARD, eval.node, message).with_related(forward.node, "The model is trained here");
    Some(pitfall.with_rated_fix(format!("Call `{code}` before training"), edits, safety))
}

/// `train()` would also wake a part that was put in eval mode for good, such as a frozen batch norm.
fn has_no_frozen_part<'a>(program: &Program<'a>, model: Node<'a>, epoch: Node<'a>) -> bool {
    let Some(classes) = program.classes_of(model) else { return false };
    let may_freeze_part = |call: &Call<'a>| {
        let is_switch = call.name == "eval" || (call.name == "train" && call.has_arguments());
        let is_whole =
            |module: Node<'a>| program.may_be_same(module, model) || program.are_apart(module, model);
        let is_unseen_helper =
            call.definition.is_none() && (call.name.contains("freeze") || call.name == "apply");
        is_unseen_helper
            || (is_switch && call.definition.is_none() && call.receiver().is_some_and(|it| !is_whole(it)))
    };
    let mut files: Vec<_> = program.makers(model).into_iter().chain([model, epoch]).map(Node::root).collect();
    files.dedup();
    let setup = program.trace(epoch.scope().field(Field::Body).unwrap_or(epoch.root()));
    let written = files.into_iter().chain(classes).flat_map(|region| program.calls_in(region));
    !written.chain(setup).any(may_freeze_part)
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
            model = nn.Linear(2, 2)
            model.train()
            for epoch in range(9):
          +     model.train()
                for x in loader:
                    model(x).backward()
                    optimizer.step()
         !      model.eval()

            def train(net, optimizer):
          +     net.train()
                for x in loader:
                    loss = net(x)
                    loss.backward()
                    optimizer.step()
            def test(network):
         !      network.eval()
            model = nn.Linear(2, 2).cuda()
            for epoch in range(9):
                train(model, optim.Adam(model.parameters()))
                test(model)
        ",
        );
    }

    #[test]
    fn doubts_the_fix_where_a_part_may_be_frozen() {
        assert_marked(
            CARD,
            "
            model = nn.Sequential(nn.BatchNorm1d(2))
            for layer in model.modules():
                layer.eval()
            for epoch in range(9):
          +     model.train()
                model(x).backward()
                optimizer.step()
         ?      model.eval()

            model = load_pretrained()
            for epoch in range(9):
          +     model.train()
                model(x).backward()
                optimizer.step()
         ?      model.eval()
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            def test():
                model.eval()
                model.train()
            for x in loader:
                model(x).backward()
                optimizer.step()
                test()

            optimizer = optim.Adam(student.parameters())
            for x in loader:
                F.mse_loss(student(x), teacher(x)).backward()
                optimizer.step()
                teacher.eval()

            for fold in folds:
                model = Net()
                model(x).backward()
                optimizer.step()
                model.eval()

            for x in loader:
                model.eval()
                model(x).backward()
                optimizer.step()

            for x in loader:
                model(x).backward()
                optimizer.step()
                if done:
                    model.eval()
                    break
        ",
        );
    }
}
