//! `optimizer.step` and its like, written without the parentheses that would run them.

use crate::lint::Pitfall;
use crate::python::edit;
use crate::python::program::Program;
use crate::python::syntax::{Kind, Node};

const CARD: &str = "method-never-called";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let attributes = program.root().subtree().filter(|node| node.is(Kind::Attribute) && node.stands_alone());
    attributes.filter_map(|attribute| inspect(program, attribute)).collect()
}

fn inspect<'a>(program: &Program<'a>, attribute: Node<'a>) -> Option<Pitfall> {
    let is_method = match attribute.name() {
        "zero_grad" | "backward" => true,
        "step" => program.is_optimizer(attribute.object()?),
        _ => false,
    };
    // At the end of the file it is still being typed, and outside a loop or function it may be a cell's output.
    let is_followed = program.root().subtree().next_back().is_some_and(|last| attribute.precedes(last));
    if !is_method || !is_followed || attribute.statement().parent() == Some(program.root()) {
        return None;
    }
    let message = format!("`{}` does nothing without `()`", attribute.text());
    Some(Pitfall::new(CARD, attribute, message).with_fix("Call it", Some(vec![edit::after(attribute, "()")])))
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
            for x in loader:
         !-     optimizer.zero_grad
          +     optimizer.zero_grad()
                model(x).backward()
         !-     optimizer.step
          +     optimizer.step()
            print('done')
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            for x in loader:
                later(optimizer.step)
                indices.step
                optimizer.zero_grad
        ",
        );
    }
}
