//! What a value that is picked at run time may be: from a table, from a module by name, or from a registry.

use super::bindings::Value;
use super::call::Call;
use super::program::Program;
use super::project::join;
use super::syntax::{Field, FileId, Kind, Node};

/// A choice among more files than this is not followed.
const MAX_FILES: usize = 100;

impl<'a> Program<'a> {
    /// The values that this subscript or call chooses among. None if it is no such choice.
    pub(super) fn choices(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let find = || self.find_choices(node).unwrap_or_default();
        let may_choose = node.is(Kind::Subscript)
            || self.call(node).is_some_and(|call| matches!(call.name, "get" | "getattr" | "eval"));
        if may_choose { self.chosen.get(node, find).unwrap_or_default().to_vec() } else { Vec::new() }
    }

    /// The project's files that an origin may be the module of.
    pub(super) fn modules_meant(&self, origin: Node<'a>) -> Vec<FileId> {
        let name = match origin.kind() {
            Kind::Alias => {
                let module = origin.parent().and_then(|it| it.field(Field::Module)).map_or("", Node::text);
                Some(join(module, origin.name()))
            }
            Kind::Attribute => self.path(origin),
            Kind::Subscript if origin.text() == "sys.modules[__name__]" => return vec![origin.file()],
            Kind::Call => {
                return self.call(origin).map(|call| self.imported_by_name(call)).unwrap_or_default();
            }
            _ => None,
        };
        let is_own = |name: &String| name != "torch" && !name.starts_with("torch.");
        name.filter(is_own).and_then(|name| self.project.locate(origin.file(), &name)).into_iter().collect()
    }

    /// The definitions near a file under a decorator such as `@register_model` or `@TABLE.register()`.
    pub(super) fn registered(&self, file: FileId, table: &str) -> Vec<Node<'a>> {
        let registers = |decorator: Node<'a>| {
            let text = decorator.text().split('(').next().unwrap_or_default();
            let is_another_table = text.split_once('.').is_some_and(|(owner, _)| owner[1..] != *table);
            text.contains("regist") && !is_another_table
        };
        let files = self.relatives(file).iter().filter(|it| self.project.source(**it).contains("regist"));
        let statements = files.flat_map(|it| self.root_of(*it).children());
        let definitions = statements.filter(|it| it.is(Kind::Decorated)).filter_map(Node::last_child);
        self.without_parts(definitions.filter(|it| it.decorators().any(registers)).collect())
    }

    fn find_choices(&self, node: Node<'a>) -> Option<Vec<Node<'a>>> {
        let Some(call) = self.call(node) else {
            return self.entries(node.field(Field::Value)?, node.field(Field::Subscript)?);
        };
        let first = call.first_argument()?;
        match (call.name, call.receiver()) {
            ("get", Some(table)) => {
                let mut entries = self.entries(table, first)?;
                entries.extend(call.argument(1, "default"));
                Some(entries)
            }
            ("getattr", None) => Some(self.members(self.modules(first), call.argument(1, "")?)),
            ("eval", None) => Some(self.members(self.evaluated_in(first), first)),
            _ => None,
        }
    }

    /// What `table[key]` may be.
    fn entries(&self, table: Node<'a>, key: Node<'a>) -> Option<Vec<Node<'a>>> {
        if table.name() == "__dict__" {
            return Some(self.members(self.modules(table.object()?), key));
        }
        let mut entries = Vec::new();
        for origin in self.origins(table) {
            let name = origin.assigned_to();
            let written = match self.call(origin) {
                Some(call) if matches!(call.name, "globals" | "locals") => {
                    return Some(self.members(vec![origin.file()], key));
                }
                Some(call) if call.name == "vars" => {
                    return Some(self.members(self.modules(call.first_argument()?), key));
                }
                Some(call) if call.name.ends_with("Registry") => Vec::new(),
                Some(call) if matches!(call.name, "dict" | "OrderedDict") => items(call.arguments(), key)?,
                None if origin.is(Kind::Dict) => items(origin.children(), key)?,
                None if origin.is(Kind::DictComprehension) => {
                    vec![origin.first_child()?.field(Field::Value)?]
                }
                None if origin.is(Kind::Tuple) => vec![origin.children().nth(key.text().parse().ok()?)?],
                _ => return None,
            };
            if written.is_empty() && name.is_some_and(|it| it.scope() == it.root()) {
                entries.extend(self.registered(origin.file(), name?.text()));
            }
            entries.extend(written);
            entries.extend(name.into_iter().flat_map(|name| added_later(name, key)));
        }
        (!entries.is_empty()).then_some(entries)
    }

    fn modules(&self, node: Node<'a>) -> Vec<FileId> {
        self.origins(node).into_iter().flat_map(|origin| self.modules_meant(origin)).collect()
    }

    /// The module of `eval("models." + name)`, or else this one.
    fn evaluated_in(&self, code: Node<'a>) -> Vec<FileId> {
        let Some(prefix) = code.subtree().find_map(Node::string) else { return vec![code.file()] };
        let name = prefix.split('.').next().unwrap_or(prefix);
        let imports = self.bindings(code).in_scope(code.root(), name);
        imports.iter().flat_map(|binding| self.modules_meant(binding.target)).collect()
    }

    /// The files that `import_module("models." + name)` may load.
    fn imported_by_name(&self, call: &Call<'a>) -> Vec<FileId> {
        let name = call.first_argument().filter(|_| matches!(call.name, "import_module" | "__import__"));
        let Some(name) = name.map(|name| self.sole_value(name).unwrap_or(name)) else { return Vec::new() };
        let text = name.subtree().find_map(Node::string).unwrap_or_default();
        let fixed = text.split(['{', '%']).next().unwrap_or(text);
        if name.is(Kind::String) && fixed == text {
            return self.project.locate(name.file(), text).into_iter().collect();
        }
        let package = fixed.rsplit_once('.').map_or("", |(package, _)| package);
        let files = self.project.files_in_package(name.file(), package);
        if files.len() > MAX_FILES { Vec::new() } else { files }
    }

    /// The functions and classes of these modules that `key` may name.
    fn members(&self, mut files: Vec<FileId>, key: Node<'a>) -> Vec<Node<'a>> {
        let mut bindings = Vec::new();
        if let Some(name) = key.fixed_string() {
            bindings.extend(files.drain(..).flat_map(|file| self.global_bindings(file, name)));
        }
        let mut next = 0;
        while let Some(file) = files.get(next).copied() {
            if next == MAX_FILES {
                return Vec::new();
            }
            next += 1;
            let module = self.module(file);
            let wildcards = module.bindings.wildcards.iter();
            for other in wildcards.filter_map(|wildcard| self.project.locate(file, wildcard)) {
                if !files.contains(&other) {
                    files.push(other);
                }
            }
            let names = module.bindings.names_in(module.root).filter(|name| !name.starts_with(['_', '*']));
            bindings.extend(names.flat_map(|name| self.global_bindings(file, name)));
        }
        let is_definition = |value: &Node| matches!(value.kind(), Kind::Function | Kind::Class);
        let values = bindings.into_iter().filter_map(|binding| match binding.value {
            Value::Node(value) => Some(value),
            _ => None,
        });
        let definitions = values.filter(is_definition).collect();
        if key.fixed_string().is_some() { definitions } else { self.without_parts(definitions) }
    }

    /// Leaves out what the others are built from, which nobody picks by name.
    fn without_parts(&self, mut definitions: Vec<Node<'a>>) -> Vec<Node<'a>> {
        definitions.sort();
        definitions.dedup();
        let mut roots: Vec<_> = definitions.iter().map(|definition| definition.root()).collect();
        roots.dedup();
        definitions.retain(|definition| !self.gives_back_a_parameter(*definition));
        definitions.retain(|definition| {
            let is_part = |used: Node<'a>| {
                let list = used.parent().filter(|it| it.is(Kind::Arguments));
                let is_base = list.is_some_and(|it| it.fills(Field::Superclasses));
                let is_built_in = list.is_some() || used.class().is_some() || self.goes_into_an_object(used);
                !is_base && !definition.contains(used) && is_built_in
            };
            // Another file may have a namesake of its own.
            let has_namesake = |root: &Node<'a>| {
                let bindings = self.bindings(*root).in_scope(*root, definition.name());
                bindings.iter().any(|it| matches!(it.value, Value::Node(other) if other != *definition))
            };
            !roots
                .iter()
                .filter(|root| !has_namesake(root))
                .flat_map(|it| it.spelled(definition.name()))
                .any(is_part)
        });
        definitions
    }

    /// Such a function is a helper, and makes nothing.
    fn gives_back_a_parameter(&self, definition: Node<'a>) -> bool {
        let names = definition.returned().filter(|result| result.is(Kind::Identifier));
        names.flat_map(|name| self.reaching(name)).any(|binding| binding.value == Value::Parameter)
    }

    /// Whether what this class makes is given to another of the project's classes.
    fn goes_into_an_object(&self, class: Node<'a>) -> bool {
        let Some(made) = class.parent().filter(|_| class.fills(Field::Function)) else { return false };
        let names = made.assigned_to().into_iter().flat_map(Node::later_occurrences);
        names.chain([made]).filter_map(|it| self.call_given(it)).any(|call| call.class().is_some())
    }
}

/// The values of those pairs or keywords that `key` may pick. `None` if there is anything else among them.
fn items<'a>(pairs: impl Iterator<Item = Node<'a>>, key: Node<'a>) -> Option<Vec<Node<'a>>> {
    let mut values = Vec::new();
    for pair in pairs {
        let own_key = match pair.kind() {
            Kind::Pair => pair.field(Field::Key)?.fixed_string(),
            Kind::Keyword => Some(pair.name()),
            _ => return None,
        };
        if may_match(own_key, key) {
            values.push(pair.field(Field::Value)?);
        }
    }
    Some(values)
}

/// The values of each `table[key] = value` after the table is made.
fn added_later<'a>(table: Node<'a>, key: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    let places = table.later_occurrences().filter(|it| it.fills(Field::Value)).filter_map(Node::parent);
    let written = places.filter(|place| place.is(Kind::Subscript) && place.is_assigned());
    let matching =
        written.filter(move |it| may_match(it.field(Field::Subscript).and_then(Node::fixed_string), key));
    matching.filter_map(|place| place.parent()?.field(Field::Right))
}

fn may_match(known: Option<&str>, key: Node) -> bool {
    known.zip(key.fixed_string()).is_none_or(|(one, other)| one == other)
}
