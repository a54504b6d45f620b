//! A "best" `state_dict()` that is kept without a copy, and so goes on changing with the model.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit::{self, Edit};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "state-dict-kept-without-copy";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls_named("state_dict").filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, call: &Call<'a>) -> Option<Pitfall> {
    let model = call.receiver().filter(|it| call.definition.is_none() && !program.is_scheduler(*it))?;
    // `.copy()` makes a new dict of the same tensors.
    let value = program.call_on(call.node).filter(|it| it.name == "copy").map_or(call.node, |it| it.node);
    let dict = value.parent().filter(|it| it.is(Kind::Pair)).and_then(Node::parent);
    let name = dict.unwrap_or(value).assigned_to().filter(|it| it.is_reference())?;
    let test = call.node.conditions().next()?;
    let late_use = match name.owning_class() {
        Some(class) if call.node.loops().next().is_none() => use_in_another_method(program, class, name)?,
        _ => use_after_training(program, model, name, test)?,
    };
    if program.is_optimizer(model) {
        return None;
    }
    let message = format!(
        "`{}` shares its tensors with `{}`, so it changes as training goes on",
        name.text(),
        model.text()
    );
    let pitfall =
        Pitfall::new(CARD, call.node, message).with_related(late_use, "Here it holds the last weights");
    Some(pitfall.with_fix("Keep a deep copy", deep_copy(program, call.node)))
}

fn use_after_training<'a>(
    program: &Program<'a>,
    model: Node<'a>,
    name: Node<'a>,
    test: Node<'a>,
) -> Option<Node<'a>> {
    let trains = |call: &&Call<'a>| {
        call.is_backward() || program.stepped(call).is_some() || program.trains_elsewhere(call)
    };
    let body = name
        .loops()
        .filter_map(|it| it.field(Field::Body))
        .find(|it| program.trace(*it).iter().any(trains))?;
    let goes_on = name.can_reach(body.parent()?, |statement| body.precedes(statement));
    if !body.contains(test) || !goes_on || program.is_made_in(model, body) {
        return None;
    }
    // What is saved on the spot may be kept only so that the name exists.
    let is_given_on =
        |used: &Node<'a>| !used.parent().is_some_and(|it| it.is(Kind::Comparison) || it.is(Kind::Delete));
    program.uses(name)?.into_iter().filter(is_given_on).find(|used| body.precedes(*used))
}

/// As in a class for early stopping.
fn use_in_another_method<'a>(program: &Program<'a>, class: Node<'a>, name: Node<'a>) -> Option<Node<'a>> {
    if !name.name().contains("best") {
        return None;
    }
    let mut uses = class.occurrences(name).chain(program.outside_uses(class, name.name()));
    let is_restored =
        |used: Node<'a>| program.call_given(used).is_some_and(|it| it.name == "load_state_dict");
    uses.find(|used| {
        is_restored(*used) || (used.scope() != name.scope() && used.statement().is(Kind::Return))
    })
}

fn deep_copy<'a>(program: &Program<'a>, state: Node<'a>) -> Option<Vec<Edit>> {
    let wrap = |function: &str| vec![edit::before(state, format!("{function}(")), edit::after(state, ")")];
    if let Some(function) = program.spelling("copy.deepcopy", state) {
        return Some(wrap(&function));
    }
    let is_free = state.root().words().all(|word| word != "deepcopy");
    let is_ordinary = |import: &Node| import.is(Kind::Import) && !import.text().contains("__future__");
    let first_import =
        state.root().children().find(is_ordinary).filter(|it| is_free && it.precedes(state))?;
    let mut edits = wrap("deepcopy");
    edits.push(edit::line_after(first_import, "from copy import deepcopy")?);
    Some(edits)
}

#[cfg(test)]
mod tests {
    use super::CARD;
    use crate::lint::tests::{assert_marked, assert_marked_in_files};

    #[test]
    fn flags_and_fixes() {
        assert_marked(
            CARD,
            "
            import copy
            for epoch in range(9):
                train(model, optimizer)
                if score > best_score:
         !-         best = {'weights': model.state_dict().copy(), 'epoch': epoch}
          +         best = {'weights': copy.deepcopy(model.state_dict()).copy(), 'epoch': epoch}
            torch.save(best, path)

            from copy import deepcopy
            class Stopper:
                def note(self, model, score):
                    if score > self.score:
         !-             self.best = model.state_dict()
          +             self.best = deepcopy(model.state_dict())
                def restore(self, model):
                    model.load_state_dict(self.best)
        ",
        );
        assert_marked_in_files(
            CARD,
            "
            # train.py
            import torch
          + from copy import deepcopy
            for x in loader:
                model(x).backward()
                if score > best_score:
         !-         best = model.state_dict()
          +         best = deepcopy(model.state_dict())
            model.load_state_dict(best)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            for epoch in range(9):
                train(model, optimizer)
                if score > best_score:
                    best = model.state_dict()
                    torch.save(best, path)
                    copied = {k: v.clone() for k, v in model.state_dict().items()}
                last = model.state_dict()
            torch.save([last, copied], path)

            for fold in folds:
                model = Net()
                model(x).backward()
                if score > best_score:
                    best = model.state_dict()
            torch.save(best, path)

            for epoch in range(9):
                model(x).backward()
                if good_enough:
                    best = model.state_dict()
                    break
            torch.save(best, path)
        ",
        );
    }
}
