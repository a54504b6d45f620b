//! An evaluation loop that builds graphs nobody uses.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::call::Call;
use crate::python::edit::{self, Edit, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "evaluation-with-gradients";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls_named("eval").filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, eval: &Call<'a>) -> Option<Pitfall> {
    let model = eval.receiver().filter(|model| model.is_reference() && !eval.has_arguments())?;
    let function = eval.node.scope();
    let is_model = |node: Node| node.text() == model.text();
    let later = program.calls_after(eval.node).filter(|call| eval.node.dominates(call.node));
    let mut evaluating =
        later.take_while(|call| !(call.name == "train" && call.receiver().is_some_and(is_model)));
    let (forward, repeat) = evaluating.find_map(|call| {
        let repeat = call.node.loops().take_while(|it| !it.contains(eval.node)).last();
        let repeat = repeat.or(Some(function).filter(|it| only_evaluates(program, *it, call)))?;
        is_model(call.callee).then_some((call, repeat))
    })?;
    // In a script, what follows the loop is another stage's business.
    let region = if program.calls_before(eval.node).any(Call::is_backward) || function == program.root() {
        repeat
    } else {
        function
    };
    if program.call_sites(forward.node).into_iter().any(|site| may_be_without_gradients(program, site))
        || program.mentions(region, uses_gradients)
        || is_frozen(program, model)
        || is_framework_hook(function)
        || may_need_gradients(program, model, region)
    {
        return None;
    }
    let message = format!(
        "`{}` is in eval mode but still records gradients, which costs memory and time",
        model.text()
    );
    let edits = decorate(program, function, forward);
    let safety =
        Safety::known(is_all_known(program, function, model), "nothing that it calls needs gradients");
    let title = "Decorate the function with `torch.no_grad()`";
    Some(Pitfall::new(CARD, forward.node, message).with_rated_fix(title, edits, safety))
}

/// Whether the model differentiates in its own `forward`, or something that was built around it is called,
/// as an adversarial attack is.
fn may_need_gradients<'a>(program: &Program<'a>, model: Node<'a>, region: Node<'a>) -> bool {
    let differentiates = |class: Node<'a>| {
        let is_autograd = |it: &Call| it.is_from("torch.autograd") && it.name != "Variable";
        program.calls_in(class).iter().any(|it| is_autograd(it) || it.is_backward())
    };
    let holds_model = |object: Node<'a>| {
        let mut makers = program.origins(object).into_iter().filter_map(|it| program.call(it));
        let is_model = |argument: Node<'a>| program.may_be_same(argument.without_keyword(), model);
        !program.may_be_same(object, model) && makers.any(|maker| maker.arguments().any(is_model))
    };
    let is_built_around_model =
        |call: &Call<'a>| holds_model(call.callee) || call.receiver().is_some_and(holds_model);
    program.classes_of(model).unwrap_or_default().into_iter().any(differentiates)
        || program.calls_in(region).iter().any(is_built_around_model)
}

/// Whether the model's code can be seen, and every call in the function is of a kind that needs no gradients.
fn is_all_known<'a>(program: &Program<'a>, function: Node<'a>, model: Node<'a>) -> bool {
    const PLAIN: &str =
        "eval train argmax eq numpy tolist extend zip tqdm sigmoid softmax topk view_as any all";
    let is_known = |call: &Call<'a>| {
        call.function().is_some()
            || call.leaves_gradients_alone()
            || call.is_from("numpy")
            || (call.definition.is_none() && is_among(call.name, PLAIN))
            || program.may_be_same(call.callee, model)
            || program.loss_name(call).is_some()
    };
    let Some(body) = function.field(Field::Body) else { return false };
    program.classes_of(model).is_some() && program.trace(body).into_iter().all(is_known)
}

/// Without a loop over data, only the function's name shows that no gradient is wanted.
fn only_evaluates<'a>(program: &Program<'a>, function: Node<'a>, forward: &Call<'a>) -> bool {
    ["eval", "valid", "predict", "infer"].iter().any(|start| function.name().starts_with(start))
        && !returns_output(program, function, forward)
}

fn returns_output<'a>(program: &Program<'a>, function: Node<'a>, forward: &Call<'a>) -> bool {
    let parts = function
        .returned()
        .flat_map(|it| if it.is(Kind::Tuple) { it.children().collect() } else { vec![it] });
    parts.into_iter().any(|part| {
        program.origins(part).iter().any(|origin| {
            *origin == forward.node
                || program.call(*origin).is_some_and(|call| program.loss_name(call).is_some())
        })
    })
}

fn uses_gradients(word: &str) -> bool {
    let word = word.to_lowercase();
    // `volatile` is what `no_grad` was before 0.4.
    (word.contains("grad") && word != "no_grad")
        || ["backward", "attack", "volatile"].iter().any(|it| word.contains(it))
}

fn may_be_without_gradients<'a>(program: &Program<'a>, site: Node<'a>) -> bool {
    let is_unknown = |context: Node<'a>| {
        let calls = program.calls_in(context);
        calls.is_empty()
            || calls.iter().any(|it| !it.is_from("torch") && !is_among(it.name, "open tqdm len autocast"))
    };
    program.is_without_gradients(site)
        || site.ancestors().any(|outer| match outer.kind() {
            Kind::With => outer.first_child().is_some_and(is_unknown),
            _ => outer.decorators().any(|it| !is_among(it.text(), "@staticmethod @classmethod")),
        })
}

/// Whether the file switches autograd off for good, or may freeze this model.
fn is_frozen<'a>(program: &Program<'a>, model: Node<'a>) -> bool {
    let is_switch = |call: &Call<'a>| call.name == "set_grad_enabled" && call.node.stands_alone();
    let freezes = |call: &Call<'a>| {
        call.name.contains("freeze") || call.name == "requires_grad_" && call.has_arguments()
    };
    let freezes_all = |call: &Call<'a>| {
        let repeat = call.node.parent().filter(|it| it.is(Kind::For) && call.name == "parameters");
        repeat.is_some_and(|it| it.words().any(|word| word == "requires_grad"))
            && call.receiver().is_some_and(|it| program.may_be_same(it, model))
    };
    program.calls().iter().any(|call| is_switch(call) || freezes(call) || freezes_all(call))
}

/// Lightning runs these with autograd off.
fn is_framework_hook(function: Node) -> bool {
    let name = function.name().trim_start_matches("on_");
    function.scope().is(Kind::Class)
        && ["validation_", "test_", "predict_"].iter().any(|stage| name.starts_with(stage))
        && ["_step", "_start", "_end"].iter().any(|moment| name.ends_with(moment))
}

/// Possible only if the function does nothing but evaluate, and hands no result with a graph to its caller.
fn decorate<'a>(program: &Program<'a>, function: Node<'a>, forward: &Call<'a>) -> Option<Vec<Edit>> {
    let body = function.field(Field::Body)?;
    let trains = |call: &&Call<'a>| {
        call.name == "step" || (call.definition.is_none() && call.is_given(forward.callee))
    };
    if program.mentions(body, uses_gradients)
        || program.trace(body).iter().any(trains)
        || returns_output(program, function, forward)
    {
        return None;
    }
    Some(vec![edit::line_before(function, &format!("@{}()", program.spelling("torch.no_grad", function)?))?])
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
          + @torch.no_grad()
            def accuracy(model, data):
                model.eval()
                for x, y in data:
         !          right += (model(x).argmax(1) == y).sum().item()
                return right
            accuracy(nn.Linear(2, 2), data)

          + @torch.no_grad()
            def predict(x):
                model.eval()
         ?      return model(x).argmax(1)

            for epoch in range(9):
                model(x).backward()
                model.eval()
                for batch in val_loader:
         !          model(**move(batch))
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            model.eval()
            with torch.inference_mode():
                for x in loader:
                    model(x)

            def score(model):
                model.eval()
                for x in loader:
                    model(x)
            @torch.no_grad()
            def report():
                score(model)

            def evaluate(x):
                model.eval()
                return model(x)

            def saliency(model):
                model.eval()
                for x in loader:
                    model(x).sum().backward()

            class Forces(nn.Module):
                def forward(self, x):
                    return torch.autograd.grad(self.energy(x), x)[0]
            model = Forces()
            def evaluate():
                model.eval()
                for x in loader:
                    print(model(x))

            perturb = PGD(model)
            def evaluate():
                model.eval()
                for x, y in loader:
                    print(model(perturb(x, y)))

            torch.set_grad_enabled(False)
            model.eval()
            for x in loader:
                model(x)

            model.eval()
            model.train()
            for x in loader:
                model(x)

            for p in model.parameters():
                p.requires_grad = False
            model.eval()
            for x in loader:
                model(x)
        ",
        );
    }
}
