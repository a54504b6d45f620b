//! `torch.cuda.empty_cache()` on every batch.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit;
use crate::python::program::Program;
use crate::python::syntax::{Field, Node};

const CARD: &str = "empty-cache-in-loop";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.calls_named("empty_cache").filter_map(|call| inspect(program, call)).collect()
}

fn inspect<'a>(program: &Program<'a>, call: &Call<'a>) -> Option<Pitfall> {
    let repeat = call.node.loops().next().filter(|_| call.is_from("torch.cuda"))?;
    let body = repeat.field(Field::Body).filter(|body| call.node.unconditional_in() == *body)?;
    let calls = program.calls_in(body);
    let trains = calls.iter().any(|it| it.is_backward() && it.node.loops().next() == Some(repeat));
    let measures_memory = calls.iter().any(|it| it.is_from("torch.cuda") && it.name.contains("mem"));
    let mut items = repeat.field(Field::Left).into_iter().flat_map(Node::subtree);
    let feeds_model = |item: Node<'a>| {
        calls
            .iter()
            .any(|it| it.is_given(item) && program.is_forward(it) && !program.is_made_in(it.callee, body))
    };
    if !(trains || program.is_batch_loop(repeat) || items.any(feeds_model)) || measures_memory {
        return None;
    }
    let edits =
        edit::remove(call.node.statement()).filter(|_| call.node.stands_alone()).map(|edit| vec![edit]);
    let message = "Emptying the cache on every batch slows the loop, and frees no memory that a tensor holds";
    Some(Pitfall::new(CARD, call.node, message).with_fix("Remove `empty_cache()`", edits))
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
            for chunk in chunks:
                model(chunk)
         !-     torch.cuda.empty_cache()

            while True:
                model(x).backward()
         !-     torch.cuda.empty_cache()

            for x in tqdm(test_loader):
         !-     torch.cuda.empty_cache()  # just in case
          +     # just in case
                model(x)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            for epoch in range(9):
                for x in loader:
                    model(x).backward()
                torch.cuda.empty_cache()

            for x in loader:
                try:
                    model(x).backward()
                except torch.OutOfMemoryError:
                    torch.cuda.empty_cache()
                if rarely():
                    torch.cuda.empty_cache()

            for size in sizes:
                torch.cuda.empty_cache()
                model(size).backward()
                print(torch.cuda.max_memory_reserved())
        ",
        );
    }
}
