//! Validation of a model that has dropout or batch norm, in training mode.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::call::Call;
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "validation-without-eval";

/// The families of torchvision's models that have dropout or batch norm as they come.
const FAMILIES: &[&str] = &["alexnet", "densenet", "efficientnet", "mobilenet", "resnet", "resnext", "vgg"];

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let mut forwards: Vec<_> =
        program.calls().iter().filter_map(|call| Some((call, validation(program, call)?))).collect();
    forwards.dedup_by_key(|(_, region)| *region);
    forwards.into_iter().filter_map(|(forward, region)| inspect(program, forward, region)).collect()
}

/// The loop, or else the statement, in which this call runs a model for validation, to judge by the names.
fn validation<'a>(program: &Program<'a>, call: &Call<'a>) -> Option<Node<'a>> {
    if !call.path.is_empty() || call.definition.is_some() {
        return None;
    }
    let function = call.node.scope();
    let is_named =
        |repeat: &Node<'a>| repeat.field(Field::Right).is_some_and(|it| it.words().any(means_validation));
    let region = match call.node.loops().find(is_named) {
        Some(batches) => batches,
        None if means_validation(function.name()) => call.node.child_of(function.field(Field::Body)?)?,
        None => return None,
    };
    (program.is_forward(call) && program.loss_name(call).is_none()).then_some(region)
}

fn means_validation(name: &str) -> bool {
    let mut parts = name.split('_').map(|part| part.trim_end_matches("loader").trim_end_matches("Loader"));
    parts.any(|part| is_among(part, "val valid validate validation test eval evaluate evaluation dev"))
}

fn inspect<'a>(program: &Program<'a>, forward: &Call<'a>, region: Node<'a>) -> Option<Pitfall> {
    let model = forward.callee;
    let makers = program.origins_through(model, Call::same_kind);
    let layer = makers.into_iter().find_map(|maker| mode_dependent_layer(program, program.call(maker)?))?;
    let calls = calls_around(program, forward);
    let is_model = |node: Node<'a>| node.is_reference() && program.may_be_same(node, model);
    let may_switch = |call: &&Call<'a>| match call.function() {
        Some(function) => program.is_unfinished(function.file(), function.start()),
        None if call.name == "train" => call.has_arguments() && call.receiver().is_some(),
        None if call.name == "eval" => call.receiver().is_some_and(|it| !program.are_apart(it, model)),
        None => (call.name.contains("eval") || call.name.contains("mode")) && call.arguments().any(is_model),
    };
    let learns = |call: &&Call<'a>| call.is_backward() || is_among(call.name, "step grad");
    let function = region.scope();
    let is_unit_test = function.name().starts_with("test_") && program.callers(function).is_empty();
    let stage = if means_validation(function.name()) { function.field(Field::Body)? } else { region };
    let stage = program.trace(stage);
    let is_on_purpose =
        stage.iter().take_while(|call| call.node != forward.node).any(|call| call.name == "train");
    // A model with random weights is only being tried out.
    let has_weights = calls.iter().any(|call| call.is_backward() || call.name == "load_state_dict");
    if calls.iter().any(may_switch)
        || stage.iter().any(learns)
        || is_on_purpose
        || is_unit_test
        || !has_weights
    {
        return None;
    }

    let code = format!("{}.eval()", model.text());
    let is_bound = program.reaching(model).iter().all(|binding| !region.contains(binding.target));
    let edits = edit::line_before(region, &code).filter(|_| is_bound).map(|edit| vec![edit]);
    let is_repeated =
        |call: &Call<'a>| program.call_sites(call.node).iter().any(|it| it.loops().next().is_some());
    let switches_back =
        |call: &&Call<'a>| call.name == "train" && call.receiver().is_some_and(is_model) && is_repeated(call);
    let assumption = format!("`{}.train()` is called before training goes on", model.text());
    let safety = Safety::known(
        calls.iter().any(switches_back) && is_only_between_epochs(program, forward),
        assumption,
    );
    let is_about_mode =
        |it: Node<'a>| it.fills(Field::Condition) && it.words().any(|word| word == "training");
    let mut classes = program.makers(model).into_iter().filter_map(|maker| program.call(maker)?.class());
    let has_two_outputs = classes.any(|class| class.subtree().any(is_about_mode));
    let safety =
        safety.and(Safety::known(!has_two_outputs, "the model returns the same things in eval mode"));
    let message =
        format!("Nothing calls `{code}` before this, so `{}` behaves as in training", layer.callee.text());
    let pitfall =
        Pitfall::new(CARD, forward.node, message).with_related(layer.node, "This depends on the mode");
    Some(pitfall.with_rated_fix(format!("Call `{code}` first"), edits, safety))
}

/// Validation in the middle of an epoch is followed by batches that no `train()` comes before.
fn is_only_between_epochs<'a>(program: &Program<'a>, forward: &Call<'a>) -> bool {
    let trains = |repeat: Node<'a>| program.trace(repeat).iter().any(|call| call.is_backward());
    let switches = |repeat: Node<'a>| {
        program.trace(repeat).iter().any(|call| call.name == "train" && call.function().is_none())
    };
    let sites = program.call_sites(forward.node);
    sites.into_iter().filter_map(|site| site.loops().find(|repeat| trains(*repeat))).all(switches)
}

/// What the functions that lead to this call run, and the methods of the class that holds the model.
fn calls_around<'p, 'a>(program: &'p Program<'a>, forward: &Call<'a>) -> Vec<&'p Call<'a>> {
    let mut scopes: Vec<_> = program.call_sites(forward.node).into_iter().map(Node::scope).collect();
    scopes.extend(program.reaching(forward.callee).iter().map(|binding| binding.target.scope()));
    let owners = forward.callee.owning_class().into_iter().flat_map(|class| program.lineage(class));
    scopes.extend(owners.flat_map(Node::subtree).filter(|it| it.is(Kind::Function)));
    scopes.sort();
    scopes.dedup();
    scopes.into_iter().flat_map(|scope| program.trace(scope.field(Field::Body).unwrap_or(scope))).collect()
}

/// A layer of the model that is sure to behave differently in eval mode, unless the model sees to that itself.
fn mode_dependent_layer<'p, 'a>(program: &'p Program<'a>, maker: &'p Call<'a>) -> Option<&'p Call<'a>> {
    let parts = program.parts_of(maker);
    if parts.iter().filter_map(|part| part.class()).any(|class| class.words().any(|word| word == "eval")) {
        return None;
    }
    let drops = |rate: Option<Node<'a>>| rate.is_none_or(|rate| !is_zero(program, rate, maker));
    let depends = |call: &&Call<'a>| match call.name {
        name if call.is_from("torchvision.models") => FAMILIES.iter().any(|family| name.starts_with(family)),
        _ if !call.is_from("torch.nn") => false,
        name if name.starts_with("Dropout") => drops(call.argument(0, "p")),
        name if name.starts_with("dropout") => {
            call.argument(2, "training").is_some_and(|it| it.text() == "self.training")
                && drops(call.argument(1, "p"))
        }
        name => name.starts_with("BatchNorm") && call.keyword("track_running_stats").is_none(),
    };
    let written = maker.class().into_iter().flat_map(|class| program.calls_in(class));
    parts.into_iter().chain(written).find(depends)
}

/// Whether a dropout rate is zero, or is zero by default and the model's maker does not speak of it.
fn is_zero<'a>(program: &Program<'a>, rate: Node<'a>, maker: &Call<'a>) -> bool {
    let is_nought = |value: Node<'a>| value.text().parse() == Ok(0.0);
    let constructor = rate.class().and_then(|class| program.method(class, "__init__"));
    let parameter = constructor.into_iter().flat_map(Node::parameters).find(|it| it.text() == rate.name());
    let default = parameter.and_then(Node::parent).and_then(|it| it.field(Field::Value));
    program.origins(rate).into_iter().all(is_nought)
        || (default.is_some_and(is_nought) && !maker.node.words().any(|word| word.contains("drop")))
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
            model = nn.Sequential(nn.Linear(2, 2), nn.Dropout())
            for epoch in range(9):
                model.train()
                model(x).backward()
                with torch.no_grad():
          +         model.eval()
                    for x in val_loader:
         !              model(x)

            cnn = nn.Sequential(nn.BatchNorm1d(2))
            def test():
          +     cnn.eval()
                for x in loader:
         !          cnn(x)
                cnn.train()
            for epoch in range(9):
                cnn(x).backward()
                test()

            from torchvision import models
            def evaluate(net, loader):
          +     net.eval()
                for x in loader:
         ?          net(x)
            model = models.resnet18().cuda()
            model.load_state_dict(saved)
            evaluate(model, loader)

            model = nn.Sequential(nn.BatchNorm1d(2))
            def test():
          +     model.eval()
         ?      return model(graph).argmax(1)
            for epoch in range(9):
                model.train()
                for x in loader:
                    model(x).backward()
                    test()
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            model = nn.Sequential(nn.Linear(2, 2), nn.Dropout(0.0), nn.LayerNorm(2))
            model(x).backward()
            for x in val_loader:
                model(x)

            def evaluate(net):
                for x in loader:
                    net(x)
            model = nn.Sequential(nn.BatchNorm1d(2))
            model(x).backward()
            model.eval()
            evaluate(model)

            model = nn.Sequential(nn.BatchNorm1d(2))
            model(x).backward()
            model.train(False)
            for x in test_loader:
                model(x)

            model = nn.Sequential(nn.BatchNorm1d(2))
            with torch.no_grad():
                for x in train_loader:
                    model(x)
            for x in test_loader:
                model(x).backward()

            class Net(nn.Module):
                def __init__(self, rate=0.0):
                    self.dropout = nn.Dropout(rate)
            model, other = Net(), Net(0.5)
            model(x).backward()
            for x in val_loader:
                model(x)
        ",
        );
    }
}
