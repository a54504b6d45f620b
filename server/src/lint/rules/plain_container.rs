//! Layers in a Python list or dict, where `parameters()` and `.to()` do not find them.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::call::Call;
use crate::python::edit::{self, Edit, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "layers-in-plain-container";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let modules = program.classes().iter().filter(|class| program.is_module_class(**class));
    let constructors =
        modules.filter_map(|class| program.method(*class, "__init__").filter(|it| it.scope() == *class));
    let assignments = constructors.flat_map(Node::subtree).filter(|node| node.is(Kind::Assignment));
    assignments.filter_map(|assignment| inspect(program, assignment)).collect()
}

fn inspect<'a>(program: &Program<'a>, assignment: Node<'a>) -> Option<Pitfall> {
    let (target, value) = (assignment.field(Field::Left)?, assignment.field(Field::Right)?);
    let class = target.owning_class()?;
    let container = program.sole_value(value).filter(|_| value.is(Kind::Identifier)).unwrap_or(value);
    let (mut items, is_dict) = contents(program, container)?;
    let literal_items = items.len();
    let mut uses = Vec::new();
    let is_overwritten = |other: Node<'a>| other.is_assigned() && other.precedes(assignment);
    let aliases = assignment.scope().occurrences(value).filter(|it| value != container && !it.is_assigned());
    for other in class.occurrences(target).chain(aliases) {
        let is_in_constructor = other.scope() == assignment.scope();
        match added(program, other) {
            Some(item) => items.push(item),
            None if is_in_constructor && (other.excludes(assignment) || is_overwritten(other)) => {}
            None if is_in_constructor && is_harmless(program, other) => {}
            None if is_in_constructor || other.is_assigned() || registers(program, other.scope()) => {
                return None;
            }
            None => uses.push(other),
        }
    }
    let makers: Vec<_> =
        items.iter().flat_map(|item| choices(*item)).map(|item| fresh(program, item)).collect();
    let has_weights = |call: &&Call<'a>| program.makes_weights(call) || call.is_nn("Parameter");
    let overrides = ["parameters", "named_parameters", "_apply", "to"]
        .iter()
        .any(|it| program.method(class, it).is_some());
    // A list of one, only ever indexed, is the known way to hide a module on purpose.
    let is_hiding = container.is(Kind::List)
        && (literal_items, items.len()) == (1, 1)
        && uses.iter().all(|it| it.fills(Field::Value));
    // A list that is still being filled may be wrapped on the next line that is typed.
    let is_in_progress = literal_items == 0 && uses.is_empty();
    if !makers.iter().flatten().any(has_weights) || overrides || is_hiding || is_in_progress {
        return None;
    }
    let all = |test: &dyn Fn(&Call<'a>) -> bool| makers.iter().all(|maker| maker.is_some_and(test));
    let is_module = |call: &Call<'a>| {
        (call.is_from("torch.nn") && call.name.starts_with(char::is_uppercase) && call.name != "Parameter")
            || call.definition.is_some_and(|class| program.is_module_class(class))
    };
    let holds_parameters = all(&|call| call.is_nn("Parameter"));
    let kind = format!(
        "{}{}",
        if holds_parameters { "Parameter" } else { "Module" },
        if is_dict { "Dict" } else { "List" }
    );
    uses.extend(program.outside_uses(class, target.name()));
    let is_wrappable = (holds_parameters || all(&is_module)) && (!is_dict || items.len() == literal_items);
    let edits = wrap(program, value, container, &kind)
        .filter(|_| is_wrappable && !uses.iter().any(|it| needs_plain(*it)));
    let are_uses_known = uses.iter().all(|it| works_when_wrapped(program, *it));
    let safety =
        Safety::known(are_uses_known, format!("every use of `{}` works with `nn.{kind}`", target.text()))
            .and(Safety::known(!program.may_load_checkpoint(), "no checkpoint from before is loaded"));
    let plain = if is_dict { "dict" } else { "list" };
    let message = format!(
        "`{}` is a plain {plain}, so what it holds is not trained, saved or moved with the model",
        target.text()
    );
    Some(Pitfall::new(CARD, target, message).with_rated_fix(format!("Wrap it in `nn.{kind}`"), edits, safety))
}

/// Whether this use calls a method that only Python's own containers have.
fn needs_plain(used: Node) -> bool {
    let methods = "get copy setdefault index count remove reverse sort popitem";
    used.parent().is_some_and(|user| user.is(Kind::Attribute) && is_among(user.name(), methods))
}

/// Whether this use only indexes, counts or goes through the container.
fn works_when_wrapped<'a>(program: &Program<'a>, used: Node<'a>) -> bool {
    let Some(user) = used.parent() else { return false };
    match user.kind() {
        Kind::For | Kind::ForClause => true,
        // A slice is a container again.
        Kind::Subscript if user.text().contains(':') => works_when_wrapped(program, user),
        Kind::Subscript => !user.is_assigned(),
        Kind::Attribute => is_among(user.name(), "items keys values"),
        _ => program
            .call_given(used)
            .is_some_and(|call| is_among(call.name, "len enumerate zip reversed list")),
    }
}

/// The items of a list or dict, and whether it is a dict.
fn contents<'a>(program: &Program<'a>, container: Node<'a>) -> Option<(Vec<Node<'a>>, bool)> {
    let value = |pair: Node<'a>| pair.field(Field::Value).unwrap_or(pair);
    let empty = program.call(container).filter(|call| !call.has_arguments()).map(|call| call.name);
    Some(match container.kind() {
        Kind::List | Kind::Tuple => (container.children().collect(), false),
        Kind::ListComprehension => (vec![container.field(Field::Body)?], false),
        Kind::Dict => (container.children().map(value).collect(), true),
        Kind::DictComprehension => (vec![value(container.field(Field::Body)?)], true),
        _ => (Vec::new(), empty.filter(|name| is_among(name, "list dict OrderedDict"))? != "list"),
    })
}

/// Both values of `one if test else other`.
fn choices(item: Node<'_>) -> Vec<Node<'_>> {
    if item.is(Kind::Conditional) { item.children().step_by(2).collect() } else { vec![item] }
}

/// The item of `place.append(item)`, `place[key] = item` or `place += [item]`.
fn added<'a>(program: &Program<'a>, place: Node<'a>) -> Option<Node<'a>> {
    let user = place.parent()?;
    match user.kind() {
        Kind::Attribute if user.name() == "append" => program.call(user.parent()?)?.first_argument(),
        Kind::Subscript if user.is_assigned() => user.parent()?.field(Field::Right),
        Kind::AugmentedAssignment => user.field(Field::Right).filter(|it| it.is(Kind::List))?.first_child(),
        _ => None,
    }
}

fn is_harmless<'a>(program: &Program<'a>, place: Node<'a>) -> bool {
    let call = place.parent().and_then(Node::parent).and_then(|it| program.call(it));
    call.is_some_and(|call| call.name == "len")
}

fn registers<'a>(program: &Program<'a>, method: Node<'a>) -> bool {
    let names = "add_module register_module register_parameter setattr ModuleList ModuleDict ParameterList Sequential";
    method.name() != "forward" && program.calls_in(method).iter().any(|call| is_among(call.name, names))
}

/// The call that makes an item, if the item goes nowhere but into the container.
fn fresh<'p, 'a>(program: &'p Program<'a>, item: Node<'a>) -> Option<&'p Call<'a>> {
    let is_private = || item.scope().occurrences(item).all(|it| it.is_assigned() || it.fills(Field::Object));
    let mut made = match item.kind() {
        Kind::Identifier => program.sole_value(item).filter(|_| is_private())?,
        _ => item,
    };
    while let Some(inner) = program.call(made).and_then(Call::moved) {
        made = inner;
    }
    program.call(made)
}

fn wrap<'a>(program: &Program<'a>, value: Node<'a>, container: Node<'a>, kind: &str) -> Option<Vec<Edit>> {
    let is_name = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    // A key becomes an attribute, so it has to be a string that is not one already.
    let is_free = |key: &str| {
        is_name(key)
            && !is_among(
                key,
                "train eval forward training type to cpu cuda float half double keys values items update pop clear apply",
            )
    };
    let fits = match container.kind() {
        Kind::Dict => container
            .children()
            .all(|pair| pair.field(Field::Key).and_then(Node::string).is_some_and(is_free)),
        Kind::DictComprehension | Kind::Tuple => false,
        _ => true,
    };
    // Wrapping copies the list, so what is added under its other name afterwards would be lost.
    let grows_later = value != container && value.scope().occurrences(value).any(|it| value.precedes(it));
    let class = program.spelling(&format!("torch.nn.{kind}"), value).filter(|_| fits && !grows_later)?;
    Some(vec![edit::before(value, format!("{class}(")), edit::after(value, ")")])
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
                def __init__(self):
         !-         self.layers = [nn.Linear(2, 2).cuda() for _ in range(3)]
          +         self.layers = nn.ModuleList([nn.Linear(2, 2).cuda() for _ in range(3)])
         !-         self.heads = {'a': nn.Linear(2, 1), 'b': nn.ReLU()}
          +         self.heads = nn.ModuleDict({'a': nn.Linear(2, 1), 'b': nn.ReLU()})
         !-         self.gains = []
          +         self.gains = nn.ParameterList([])
                    self.gains.append(nn.Parameter(one))
                def forward(self, x):
                    return self.heads['a'](self.layers[0](x)) * self.gains[0]

            class Block(nn.Module):
                def __init__(self):
                    self.conv = nn.Conv2d(1, 1, 1)
            class Net(nn.Module):
                def __init__(self):
                    blocks = []
                    for _ in range(3):
                        block = Block()
                        blocks.append(block)
         !-         self.blocks = blocks
          +         self.blocks = nn.ModuleList(blocks)
         !-         self.norms = [nn.LayerNorm(2) if i else nn.Identity() for i in range(3)]
          +         self.norms = nn.ModuleList([nn.LayerNorm(2) if i else nn.Identity() for i in range(3)])
         !          self.by_size = {1: Block(), 2: Block()}
                def forward(self, x):
                    return self.blocks[0](x), self.by_size[1](x)
        ",
        );
    }

    #[test]
    fn wraps_only_where_every_use_is_known() {
        assert_marked(
            CARD,
            "
            class Net(nn.Module):
                def __init__(self):
         !          self.heads = {'a': nn.Linear(2, 1), 'b': nn.Linear(2, 1)}
         ?-         self.layers = [nn.Linear(2, 2), nn.Linear(2, 2)]
          +         self.layers = nn.ModuleList([nn.Linear(2, 2), nn.Linear(2, 2)])
                def forward(self, x, task):
                    return self.heads.get(task)(run(self.layers, x))

            class Net(nn.Module):
                def __init__(self):
         ?-         self.layers = [nn.Linear(2, 2), nn.Linear(2, 2)]
          +         self.layers = nn.ModuleList([nn.Linear(2, 2), nn.Linear(2, 2)])
            Net().load_state_dict(saved)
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
                    self.a = [nn.Linear(2, 2), nn.Linear(2, 2)]
                    self.a = nn.ModuleList(self.a)
                    self.b = [nn.Linear(2, 2), nn.Linear(2, 2)]
                    self.all = nn.Sequential(*self.b)
                    self.c = [nn.ReLU(), nn.Tanh()]
                    self.fc = nn.Linear(2, 2)
                    self.d = [self.fc, self.fc]
                    self.e = []
                    for i in range(2):
                        layer = nn.Linear(2, 2)
                        self.add_module(str(i), layer)
                        self.e.append(layer)
                    self.f = [self.fc if i else nn.Identity() for i in range(3)]
                    self.hidden = [nn.Linear(2, 2)]
                def forward(self, x):
                    return self.a, self.b, self.c, self.d, self.e, self.hidden[0]

            class Ensemble:
                def __init__(self):
                    self.members = [nn.Linear(2, 2) for _ in range(3)]
                def predict(self, x):
                    return self.members[0](x)
        ",
        );
    }

    #[test]
    fn judges_each_branch_alone() {
        assert_marked(
            CARD,
            "
            class Net(nn.Module):
                def __init__(self, deep):
                    self.blocks = None
                    if deep:
         !-             self.blocks = [nn.Linear(2, 2), nn.Linear(2, 2)]
          +             self.blocks = nn.ModuleList([nn.Linear(2, 2), nn.Linear(2, 2)])
                    else:
                        self.blocks = nn.ModuleList()

            class Net(nn.Module):
                def __init__(self, deep):
                    if deep:
                        self.blocks = [nn.Linear(2, 2), nn.Linear(2, 2)]
                    self.blocks = nn.ModuleList(self.blocks)
        ",
        );
    }
}
