//! A layer that is put into a model after the optimizer has listed the model's parameters.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "layer-replaced-after-optimizer";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let assignments = program.root().subtree().filter(|node| node.is(Kind::Assignment));
    assignments.filter_map(|assignment| inspect(program, assignment)).collect()
}

fn inspect<'a>(program: &Program<'a>, assignment: Node<'a>) -> Option<Pitfall> {
    let target = assignment.field(Field::Left)?;
    let model = owners(target).filter(|it| it.text() != "self").last()?;
    let mut layer = program.call(assignment.field(Field::Right)?)?;
    while let Some(inner) = layer.moved().and_then(|it| program.call(it)) {
        layer = inner;
    }
    if !program.makes_weights(layer) {
        return None;
    }
    let lists_layer = |call: &Call<'a>| {
        let is_owner = |module: Node<'a>| owners(target).chain([target]).any(|it| it.text() == module.text());
        let mut listings = program.calls_in(call.node).iter().filter(|it| it.name.ends_with("parameters"));
        listings.any(|it| it.receiver().is_some_and(is_owner)) || call.is_given(model)
    };
    let builds_optimizer = |call: &&Call<'a>| {
        lists_layer(call) && call.node.assigned_to().is_some_and(|name| is_new_optimizer(program, call, name))
    };
    let maker =
        program.calls_before(assignment).find(builds_optimizer).filter(|it| it.node.dominates(assignment))?;
    let is_same_model = program.reaching(model).iter().all(|binding| binding.target < maker.node);

    let optimizer = maker.node.assigned_to()?;
    let trains = |used: &Node<'a>| {
        let call = program.call_on(*used).or_else(|| program.call_given(*used));
        assignment.precedes(*used)
            && call.is_some_and(|call| call.name == "step" || call.name.contains("train"))
    };
    let training = program.uses(optimizer)?.into_iter().find(trains)?;
    let mut between = program.calls_after(assignment).take_while(|call| call.node.precedes(training));
    let may_get_optimizer = between.any(|call| builds_optimizer(&call))
        || program.mentions(assignment.scope(), |word| matches!(word, "add_param_group"));
    if !is_same_model || may_get_optimizer {
        return None;
    }
    let message = format!("`{}` was built before this layer, so it never trains it", optimizer.text());
    let pitfall =
        Pitfall::new(CARD, target, message).with_related(maker.node, "The parameters are listed here");
    let edits = edit::move_before(assignment, maker.node.statement());
    let safety = Safety::Assumes("the lines between need neither the old layer nor the new one".into());
    Some(pitfall.with_rated_fix("Replace the layer before building the optimizer", edits, safety))
}

fn is_new_optimizer<'a>(program: &Program<'a>, call: &Call<'a>, name: Node<'a>) -> bool {
    let is_constructor =
        |maker: &Call<'a>| maker.is_from("torch.optim") && !maker.path.contains("lr_scheduler");
    program.all_calls(&program.origins(call.node), is_constructor)
        || name.name().to_lowercase().ends_with("optimizer")
}

/// `model.head` and `model`, for `model.head[1]`.
fn owners<'a>(target: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    let owner = |node: &Node<'a>| {
        node.first_child().filter(|_| matches!(node.kind(), Kind::Attribute | Kind::Subscript))
    };
    std::iter::successors(owner(&target), owner)
}

#[cfg(test)]
mod tests {
    use super::CARD;
    use crate::lint::tests::assert_marked;

    #[test]
    fn flags_and_offers_to_move_it() {
        assert_marked(
            CARD,
            "
            model = resnet18()
          + model.fc = nn.Linear(512, 2).cuda()
            sgd = optim.SGD(model.parameters())
         ?- model.fc = nn.Linear(512, 2).cuda()
            for x in loader:
                sgd.step()

            def main(model):
          +     model.head[1] = nn.Sequential(nn.Linear(512, 2))
                optimizer = make_optimizer(model)
         ?-     model.head[1] = nn.Sequential(nn.Linear(512, 2))
                train(model, optimizer)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            sgd = optim.SGD(model.parameters())
            sgd.step()
            model.fc = nn.Linear(512, 2)
            sgd = optim.SGD(model.parameters())
            sgd.step()

            sgd = optim.SGD(model.parameters())
            model.fc = nn.Linear(512, 2)
            sgd.add_param_group({'params': model.fc.parameters()})
            sgd.step()

            sgd = optim.SGD(model.body.parameters())
            model.fc = nn.Linear(512, 2)
            sgd.step()

            sgd = optim.SGD(model.parameters())
            model.fc = nn.Identity()
            teacher.fc = nn.Linear(512, 2)
            model.head = nn.Linear(512, 2)
            adam = optim.Adam(model.head.parameters())
            sgd.step()
        ",
        );
    }
}
