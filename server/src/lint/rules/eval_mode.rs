//! A model that is left in eval mode when the next epoch trains it.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Node};

const CARD: &str = "eval-mode-never-undone";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    // Some code spells it both ways, one after the other.
    let is_repeat =
        |call: &Call| call.name == "train" && call.node.scope().words().any(|word| word == "eval");
    let evals = program.calls().iter().filter(|call| call.stops_training() && !is_repeat(call));
    evals
        .filter_map(|eval| {
            program.call_sites(eval.node).into_iter().find_map(|site| inspect(program, eval, site))
        })
        .collect()
}

/// `site` is the `eval()` itself, or a call that leads to it.
fn inspect<'a>(program: &Program<'a>, eval: &Call<'a>, site: Node<'a>) -> Option<Pitfall> {
    let model = eval.receiver()?;
    let evaluated = given_at(program, site, model).unwrap_or(model);
    let is_model = |node: Node<'a>| program.is_same_model(node, model);
    let (body, trace) = site.loops().find_map(|repeat| {
        let body = repeat.field(Field::Body)?;
        let trace = program.trace_with_flags(body);
        trace.iter().any(|call| call.runs_backward()).then_some((body, trace))
    })?;
    if trace.iter().any(|call| may_switch_back(program, call, model)) {
        return None;
    }
    let (before, after) = trace.split_at(trace.iter().position(|call| call.node == eval.node)?);
    // An evaluation at the top of the loop, in a function of its own, is followed by training all the same.
    let comes_first = !before.iter().any(|call| call.runs_backward());
    if comes_first && eval.node.scope().field(Field::Body).is_none_or(|it| program.trains(it)) {
        return None;
    }
    let training = if comes_first { after } else { before };
    let backward = training.iter().rposition(|call| call.runs_backward())?;
    let is_training_pass = |call: &Call<'a>| !comes_first || !eval.node.scope().contains(call.node);
    let mut passes = training[..backward].iter().filter(|call| is_training_pass(call));
    let (forward, trained) = passes.find_map(|call| {
        let trained = trained_by(program, call, model)?;
        let is_evaluated = is_model(trained) && !program.are_apart(trained, evaluated);
        (is_evaluated && !program.is_without_gradients(call.node)).then_some((call, trained))
    })?;
    let is_switch = |call: &Call<'a>| {
        call.stops_training()
            && call.receiver().is_some_and(|it| is_model(it) && !program.are_apart(it, evaluated))
    };
    let is_trained = training.iter().filter_map(|call| program.updated(call)).any(|optimizer| {
        let models = program.optimized_by(optimizer);
        models.is_empty()
            || models.into_iter().any(|it| is_model(it) || it.text() == "self" || model.text() == "self")
    });
    // A model that is in eval mode from the start is meant to be.
    let before_loop = program.calls_before(body).filter(|call| call.node.dominates(body));
    let earlier = training[..backward].iter().copied().filter(|_| !comes_first);
    let starts_in_eval = before_loop.chain(earlier).any(is_switch);
    let is_last_round = !site.can_reach(body.parent()?, |statement| body.precedes(statement));
    if !is_trained || starts_in_eval || is_last_round || program.is_made_in(model, body) {
        return None;
    }
    // The top of the epoch, or else of the loop in the function that trains.
    let anchor = match forward.node.child_of(body) {
        Some(statement) => Some(statement),
        None => forward.node.loops().last(),
    };
    // A function that is run twice may serve both stages, and a `train()` in it would spoil the evaluation.
    let is_shared = |anchor: &Node<'a>| {
        trace.iter().filter(|call| program.functions_run(call).contains(&anchor.scope())).count() > 1
    };
    let anchor = anchor.filter(|anchor| (!comes_first || !anchor.contains(site)) && !is_shared(anchor));
    let code = format!("{}.train()", trained.text());
    let is_bound = |anchor: &Node<'a>| program.reaching(trained).iter().all(|it| !anchor.contains(it.target));
    let edits =
        anchor.filter(is_bound).and_then(|anchor| edit::line_before(anchor, &code)).map(|edit| vec![edit]);
    let assumption = "no part of the model is meant to stay in eval mode";
    let safety = Safety::known(has_no_frozen_part(program, trained, body), assumption);
    let message = format!("Nothing calls `{code}` after this, so training goes on in eval mode");
    let pitfall =
        Pitfall::new(CARD, eval.node, message).with_related(forward.node, "The model is trained here");
    Some(pitfall.with_rated_fix(format!("Call `{code}` before training"), edits, safety))
}

/// What `site` passes for `model`, if that is a parameter. Other calls may evaluate other models.
fn given_at<'a>(program: &Program<'a>, site: Node<'a>, model: Node<'a>) -> Option<Node<'a>> {
    let call = program.call(site).filter(|call| program.functions_run(call).contains(&model.scope()))?;
    call.argument_for(program.parameter_read_by(model)?)
}

fn may_switch_back<'a>(program: &Program<'a>, call: &Call<'a>, model: Node<'a>) -> bool {
    let functions = program.functions_run(call);
    if functions.iter().any(|function| program.is_unfinished(function.file(), function.start())) {
        return true;
    }
    let is_modules_own =
        call.name == "train" && functions.iter().any(|it| program.is_module_class(it.scope()));
    if call.stops_training() || (program.is_followed(call) && !is_modules_own) {
        return false;
    }
    if call.name == "train" {
        return !call.receiver().is_some_and(|it| program.are_apart(it, model));
    }
    call.name.split('_').any(|word| word.starts_with("train"))
        && (call.is_given(model)
            || call.receiver().is_some_and(|it| program.is_same_model(it, model))
            || call.callee.text().starts_with("self."))
}

/// The model that a call runs, to be compared with `model`. A module runs itself by way of its layers.
fn trained_by<'a>(program: &Program<'a>, call: &Call<'a>, model: Node<'a>) -> Option<Node<'a>> {
    let called = call.receiver().filter(|_| call.name == "__call__").unwrap_or(call.callee);
    if program.is_same_model(called, model) {
        return Some(called);
    }
    let run = program.model_run_by(call)?;
    let is_own_layer = model.text() == "self" && run.owning_class() == model.class();
    if is_own_layer { run.object() } else { Some(run) }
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

    #[test]
    fn knows_other_spellings_and_orders() {
        assert_marked(
            CARD,
            "
            def on_gpu(value):
                return value.cuda()
            model = on_gpu(nn.Linear(2, 2))
            for epoch in range(9):
          +     model.train()
                loss_scaler(model(on_gpu(load())), optimizer)
         !      model.train(False)
                model.save_pretrained(path)

            model = nn.Linear(2, 2)
            def test():
         !      model.eval()
                model(x)
            for step in range(9):
                if step % 3 == 0:
                    test()
          +     model.train()
                model(x).backward()
                optimizer.step()

            class Net(nn.Module):
                def __init__(self):
                    self.layer = nn.Linear(2, 2)
                def fit(self):
                    for epoch in range(9):
          +             self.train()
                        self.layer(x).backward()
                        self.optimizer.step()
         ?              self.eval()

            def test(model):
                model.eval()
            model, average = nn.Linear(2, 2), nn.Linear(2, 2)
            for epoch in range(9):
                model(x).backward()
                optimizer.step()
                test(average)

            def test(model):
         !      model.eval()
            student, teacher = nn.Linear(2, 2), nn.Linear(2, 2)
            test(teacher)
            for epoch in range(9):
                teacher.eval()
          +     student.train()
                student(x).backward()
                optimizer.step()
                test(student)

            model = nn.Linear(2, 2)
            def run(batches, learns):
                for x in batches:
                    loss = model(x)
                    if learns:
                        loss.backward()
                        optimizer.step()
            for epoch in range(9):
                run(train_loader, True)
         !      model.eval()
                run(val_loader, False)

            model = nn.Linear(2, 2)
            optimizer = optim.SGD(helpers.parameters(model))
            for epoch in range(9):
          +     model.train()
                model(x).backward()
                optimizer.step()
         !      model.eval()

            def test(model):
                model.eval()
            student, teacher = nn.Linear(2, 2), nn.Linear(2, 2)
            for epoch in range(9):
                student(x).backward()
                optimizer.step()
                test(teacher)
            test(student)
        ",
        );
    }
}
