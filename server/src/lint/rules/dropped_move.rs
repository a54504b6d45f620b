//! `tensor.to(device)` as a statement: unlike a module, a tensor is not moved in place.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::bindings::Value;
use crate::python::call::Call;
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "tensor-move-discarded";

/// Their batches are objects whose `.to()` does work in place.
const IN_PLACE_BATCHES: &[&str] = &["transformers", "torch_geometric", "dgl", "tensordict", "torchrec"];

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls().iter().filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, call: &Call<'a>) -> Option<Pitfall> {
    let mut tensor = call.moved()?;
    let statement =
        call.node.ancestors().find(|it| !it.is(Kind::Tuple)).filter(|it| it.is(Kind::ExpressionStatement))?;
    while let Some(inner) = program.call(tensor).and_then(Call::moved) {
        tensor = inner;
    }
    let is_tensor =
        || program.is_tensor(tensor) || is_from_batch(program, tensor) || is_used_as_tensor(program, tensor);
    let is_cell_output = statement.parent() == Some(program.root()) && !matches!(call.name, "to" | "cuda");
    if !tensor.is_reference()
        || is_cell_output
        || is_probe(statement)
        || !is_tensor()
        || is_benchmark(program, tensor)
    {
        return None;
    }
    let name = tensor.text();
    let message =
        format!("`.{}()` returns a new tensor, which is thrown away; `{name}` stays as it was", call.name);
    // Code that has been running on the tensor as it is may break on the CPU or in lower precision.
    let is_safe = is_among(call.name, "to cuda float");
    let edits = (is_safe && call.node.stands_alone() && can_rebind(program, tensor))
        .then(|| vec![edit::before(call.node, format!("{name} = "))]);
    let assumption = format!("whatever uses `{name}` next expects it to have been moved");
    let safety = Safety::known(is_expected(program, call, tensor), assumption);
    Some(Pitfall::new(CARD, call.node, message).with_rated_fix(
        format!("Assign the result to `{name}`"),
        edits,
        safety,
    ))
}

/// Whether the tensor goes only to models and losses, and a model is moved in the same way.
fn is_expected<'a>(program: &Program<'a>, movement: &Call<'a>, tensor: Node<'a>) -> bool {
    let destination = |call: &Call<'a>| (call.name, call.first_argument().map(Node::text));
    let is_moved_too = |model: Node<'a>| {
        let moves_it = |call: &Call<'a>| call.moved().is_some_and(|it| program.may_be_same(it, model));
        program.calls().iter().any(|call| destination(call) == destination(movement) && moves_it(call))
    };
    let mut models = program.calls_after(tensor).filter(|call| program.is_forward(call));
    let is_harmless = |used: Node<'a>| match program.call_given(used) {
        Some(call) => call.name == "len" || program.is_forward(call) || program.loss_name(call).is_some(),
        None => used.parent().is_some_and(|it| is_among(it.name(), "size shape")),
    };
    let mut uses = tensor.later_occurrences().take_while(|it| !it.is_assigned());
    movement.name != "float"
        && models.next().is_some_and(|it| is_moved_too(it.callee))
        && uses.all(is_harmless)
}

/// Whether the statement is there to see if it raises.
fn is_probe(statement: Node) -> bool {
    statement.enclosing().any(|outer| match outer.kind() {
        Kind::Try => outer.field(Field::Body).is_some_and(|body| body.children().eq([statement])),
        Kind::With => outer.first_child().is_some_and(|items| items.text().to_lowercase().contains("raises")),
        _ => false,
    })
}

/// A copy of a tensor that is never read again may be there to be measured.
fn is_benchmark<'a>(program: &Program<'a>, tensor: Node<'a>) -> bool {
    let mut later = tensor.later_occurrences().filter(|it| !it.excludes(tensor));
    let is_read = |it: Node<'a>| !it.is_assigned() || it.statement().occurrences(it).next().is_some();
    let measures = |call: &Call<'a>| {
        call.name != "is_available"
            && ["time", "torch.cuda", "torch.profiler"].iter().any(|it| call.is_from(it))
    };
    let is_repeated = tensor.loops().next().is_some() && program.is_tensor(tensor);
    tensor.is(Kind::Identifier)
        && !later.next().is_some_and(is_read)
        && (is_repeated || program.calls_before(tensor).chain(program.calls_after(tensor)).any(measures))
}

/// Whether the same value goes on to a loss, or has something called on it that only a tensor has.
fn is_used_as_tensor<'a>(program: &Program<'a>, place: Node<'a>) -> bool {
    let bindings = program.reaching(place);
    let shows_tensor = |used: Node<'a>| {
        let user = used.parent()?;
        Some(match user.kind() {
            Kind::Attribute => is_among(user.name(), "view reshape unsqueeze squeeze permute view_as"),
            _ => user.is(Kind::Arguments) && program.loss_name(program.call(user.parent()?)?).is_some(),
        })
    };
    let mut uses = place.nearby_occurrences();
    !bindings.is_empty()
        && uses.any(|used| shows_tensor(used) == Some(true) && program.reaching(used) == bindings)
}

/// Whether the name is a part of what a data loader yields with the default collation.
fn is_from_batch<'a>(program: &Program<'a>, place: Node<'a>) -> bool {
    let is_batch = |value: Value<'a>| {
        let Value::Item(repeat) = value else { return false };
        let mut loaders = program.iterated(repeat).into_iter().flat_map(|it| program.loaders(it));
        program.is_batch_loop(repeat) && loaders.all(|loader| loader.keyword("collate_fn").is_none())
    };
    let is_whole_batch = |node: Node<'a>| matches!(program.reaching(node)[..], [it] if is_batch(it.value));
    let [binding] = program.reaching(place)[..] else { return false };
    let is_part = match binding.value {
        Value::Part(whole, _) => is_whole_batch(whole),
        Value::Node(item) if item.is(Kind::Subscript) => item.field(Field::Value).is_some_and(is_whole_batch),
        Value::Item(repeat) => {
            // The pair that `enumerate` makes is not the batch's own.
            let counts =
                repeat.field(Field::Right).is_some_and(|it| it.words().any(|word| word == "enumerate"));
            let depth = binding.target.ancestors().take_while(|it| it.is(Kind::Tuple)).count();
            is_batch(binding.value) && depth > usize::from(counts)
        }
        _ => false,
    };
    is_part && !IN_PLACE_BATCHES.iter().any(|package| program.imports(package))
}

/// Assigning would make an outer name local, or turn a leaf that an optimizer needs into a copy.
fn can_rebind<'a>(program: &Program<'a>, tensor: Node<'a>) -> bool {
    let is_local = program.reaching(tensor).iter().all(|binding| binding.target.scope() == tensor.scope());
    let is_leaf = |origin: &Node| origin.words().any(|word| matches!(word, "requires_grad" | "Parameter"));
    (is_local || tensor.is(Kind::Attribute)) && !program.origins(tensor).iter().any(is_leaf)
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
            x = torch.randn(3).view(1, 3)
         ?- x.float().to(device)
          + x = x.float().to(device)
            model(x)

            model.cuda()
            for step, (images, labels) in enumerate(DataLoader(data)):
         !-     images.cuda()
          +     images = images.cuda()
                model(images)

            model.cuda()
            for images, labels in loader:
         ?-     labels.cuda()
          +     labels = labels.cuda()
                score(model(images), labels.numpy())

            for batch in train_loader:
                images, labels = batch
         !      images.to(device), model.to(device)
                model(images)

            def predict(x: torch.Tensor):
         ?-     x.to('cuda')
          +     x = x.to('cuda')
                return model(x)
        ",
        );
    }

    #[test]
    fn has_no_fix_for_a_leaf_or_an_outer_name() {
        assert_marked(
            CARD,
            "
            w = torch.zeros(3, requires_grad=True)
         !  w.cuda()
            optim.SGD([w])

            x = torch.zeros(3)
            def run():
         !      x.cuda()
                return model(x)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            model = nn.Linear(2, 2)
            model.to(device)
            model(x)

            x = torch.zeros(3)
            x = Wrapper(x)
            x.to(device)
            model(x)

            for index, graph in enumerate(loader):
                graph.to(device)
                model(graph)

            for tokens, labels in DataLoader(data, collate_fn=tokenize):
                tokens.to(device)
                model(tokens)

            x = torch.zeros(3)
            try:
                x.cuda()
            except RuntimeError:
                print(x)

            x = torch.zeros(3)
            x.cuda()
            torch.cuda.synchronize()
        ",
        );
    }
}
