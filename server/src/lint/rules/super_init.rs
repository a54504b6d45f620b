//! A module whose constructor never runs `nn.Module`'s.

use crate::lint::Pitfall;
use crate::python::edit;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "missing-super-init";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    program.classes().iter().filter_map(|class| inspect(program, *class)).collect()
}

fn inspect<'a>(program: &Program<'a>, class: Node<'a>) -> Option<Pitfall> {
    let init = program
        .method(class, "__init__")
        .filter(|it| it.scope() == class && program.is_module_class(class))?;
    let body = init.field(Field::Body)?;
    let sets_attribute = body.subtree().any(|it| it.is_assigned() && it.owning_class().is_some());
    let may_initialise = |word: &str| matches!(word, "__init__" | "super" | "__dict__" | "__setstate__");
    // A decorator or `__new__` may see to it, and a class without `forward` may be a mixin or a mock.
    let is_ordinary = class.decorators().chain(init.decorators()).next().is_none()
        && program.method(class, "__new__").is_none()
        && (program.method(class, "forward").is_some()
            || program.calls_in(body).iter().any(|it| program.makes_weights(it)));
    if !sets_attribute || !is_ordinary {
        return None;
    }
    if program.mentions(body, may_initialise) {
        return botched(program, body);
    }
    let mut bases = class.field(Field::Superclasses)?.children();
    let takes_no_arguments = bases.all(|base| program.is_nn_module(base));
    let is_docstring =
        |statement: &Node| statement.first_child().is_some_and(|it| it.is(Kind::String) && it.stands_alone());
    let edit = edit::line_before(body.children().find(|it| !is_docstring(it))?, "super().__init__()");
    let message = format!("`{}.__init__` never calls `super().__init__()`", class.name());
    let edits = edit.filter(|_| takes_no_arguments).map(|edit| vec![edit]);
    Some(Pitfall::new(CARD, init.field(Field::Name)?, message).with_fix("Add `super().__init__()`", edits))
}

/// The constructor's only `__init__`, if it lacks its `()` or is that of `super(Net)`, which has no `self`.
fn botched<'a>(program: &Program<'a>, body: Node<'a>) -> Option<Pitfall> {
    let mut inits = body.subtree().filter(|it| it.is(Kind::Attribute) && it.name() == "__init__");
    let init = inits.next().filter(|_| inits.next().is_none())?;
    let parent = program.call(init.object()?).filter(|call| call.name == "super" && !call.has_splat())?;
    let lacks =
        if init.stands_alone() { "`()`" } else { (parent.arguments().count() == 1).then_some("`self`")? };
    Some(Pitfall::new(CARD, init, format!("`{}` initialises nothing without {lacks}", init.text())))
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
            class Net(nn.Module):
         !      def __init__(self):
                    '''A net.'''
          +         super().__init__()
                    self.fc = nn.Linear(2, 2)
                def forward(self, x): ...

            class Net(nn.Module):
                def __init__(self):
         !          super(Net).__init__()
                    self.fc = nn.Linear(2, 2)

            class Net(nn.Module):
                def __init__(self):
         !          super().__init__
                    self.fc = nn.Linear(2, 2)

            class Base(nn.Module):
                def forward(self, x): ...
            class Net(Base):
         !      def __init__(self):
                    self.fc = nn.Linear(2, 2)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            class Net(nn.Module):
                def __init__(self):
                    nn.Module.__init__(self)
                    self.fc = nn.Linear(2, 2)
                def forward(self, x): ...

            class Net(nn.Module):
                def __init__(self):
                    pass
                def forward(self, x): ...

            class Net(nn.Module):
                def __init__(self):
                    super(Net, self).__init__()
                    self.fc = nn.Linear(2, 2)

            class Net(other.Module):
                def __init__(self):
                    self.size = 2
                def forward(self, x): ...
        ",
        );
    }
}
