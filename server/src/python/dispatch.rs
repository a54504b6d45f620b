//! Calls whose target their spelling does not show: of a value that was handed over or picked, of an object's
//! method, or of a method that a subclass fills in. Also the reverse, a function's callers.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::bindings::Binding;
use super::call::Call;
use super::memo::{Memo, Nodes};
use super::program::Program;
use super::syntax::{Field, FileId, Kind, Node};

/// Of the files that import one, this many are searched for a name.
const MAX_IMPORTERS: usize = 200;
/// A function's callers, or a class's subclasses, are looked for in this many of the files that name it.
const MAX_CALLING_FILES: usize = 16;
/// The same for all that one file's questions lead to, since each such file has to be parsed.
const MAX_CALLING_FILES_IN_ALL: usize = 32;
/// An attribute's assignments are looked for among this many of its occurrences.
const MAX_SPELLINGS: usize = 8;

/// Nearly every call of one of these is on a tensor or a built-in value, whatever the project defines.
const COMMON_METHODS: &[&str] = &[
    "append",
    "clone",
    "contiguous",
    "copy",
    "cpu",
    "cuda",
    "detach",
    "dim",
    "extend",
    "float",
    "format",
    "item",
    "items",
    "join",
    "keys",
    "max",
    "mean",
    "min",
    "numel",
    "numpy",
    "parameters",
    "permute",
    "pop",
    "reshape",
    "size",
    "split",
    "state_dict",
    "sum",
    "to",
    "tolist",
    "transpose",
    "values",
    "view",
];

/// What has been worked out for the file that is asked about.
#[derive(Default)]
pub(super) struct Dispatch<'a> {
    callees: Memo<'a>,
    classes: Memo<'a>,
    callers: Memo<'a>,
    subclasses: Memo<'a>,
    nothing: Nodes<'a>,
    searched_files: RefCell<FxHashSet<FileId>>,
}

impl<'a> Program<'a> {
    /// The project's functions that a call may run.
    pub fn functions_run(&self, call: &Call<'a>) -> Vec<Node<'a>> {
        self.callees(call).iter().filter(|callee| callee.is(Kind::Function)).copied().collect()
    }

    /// The project's classes that a call may make an object of.
    pub fn classes_made(&self, call: &Call<'a>) -> Vec<Node<'a>> {
        self.callees(call).iter().filter(|callee| callee.is(Kind::Class)).copied().collect()
    }

    /// Whether all that a call may run is functions of the project, which a trace goes into.
    pub fn is_followed(&self, call: &Call<'a>) -> bool {
        let callees = self.callees(call);
        let is_readable = |it: &Node<'a>| it.is(Kind::Function) && !self.is_unfinished(it.file(), it.start());
        !callees.is_empty() && callees.iter().all(is_readable)
    }

    /// The calls of a function, in its own file and in those that are near it by their imports.
    pub fn callers(&self, function: Node<'a>) -> Vec<&Call<'a>> {
        if !function.is(Kind::Function) {
            return Vec::new();
        }
        let others = self.dispatch.callers.get(function, || self.find_other_callers(function));
        let others = others.unwrap_or_default();
        self.callers_in(function.file(), function)
            .chain(others.iter().filter_map(|it| self.call(*it)))
            .collect()
    }

    /// The functions and classes that a call may lead to, and the origins of what else may be called.
    pub(super) fn callees(&self, call: &Call<'a>) -> Nodes<'a> {
        if call.definition.is_none() && !self.may_be_own(call) {
            return self.dispatch.nothing.clone();
        }
        self.dispatch.callees.get(call.node, || self.find_callees(call)).unwrap_or_default()
    }

    /// The bindings of `object.name` in the classes or modules that the object may be.
    pub(super) fn attribute_bindings(&self, attribute: Node<'a>) -> Vec<Binding<'a>> {
        let Some(object) = attribute.object() else { return Vec::new() };
        let name = attribute.name();
        let mut found = Vec::new();
        for owner in self.owners(object).iter().copied() {
            if !owner.is(Kind::Class) {
                found.extend(self.global_bindings(owner.file(), name));
                continue;
            }
            let on_self = format!("self.{name}");
            let mut in_classes = self.lineage(owner).map(|class| {
                let bindings = self.bindings(class);
                [bindings.copied_from(class, &on_self), bindings.copied_from(class, name)].concat()
            });
            found.extend(in_classes.find(|bindings| !bindings.is_empty()).unwrap_or_default());
        }
        found
    }

    /// Rules out the great majority of calls, those of tensors' methods and of packages, at little cost.
    fn may_be_own(&self, call: &Call<'a>) -> bool {
        if !call.path.is_empty() {
            return call.name == "create_model";
        }
        if call.callee.object().is_none_or(|object| object.text() == "self") {
            return true;
        }
        if COMMON_METHODS.contains(&call.name) {
            return false;
        }
        let file = call.node.file();
        self.relatives(file).iter().any(|it| self.project.may_define(*it, call.name))
            || self.imports_by_name(file)
            || !set_elsewhere(call.callee).is_empty()
    }

    fn find_callees(&self, call: &Call<'a>) -> Vec<Node<'a>> {
        if let Some(definition) = call.definition {
            let overrides = self.overrides(definition, call);
            return if overrides.is_empty() { vec![definition] } else { overrides };
        }
        if !call.path.is_empty() {
            // timm's, which also knows models of its own.
            return [self.registered(call.node.file(), ""), vec![call.callee]].concat();
        }
        let partial = |call: &Call<'a>| call.first_argument().filter(|_| call.path == "functools.partial");
        let mut origins = self.origins_through(call.callee, partial);
        if origins == [call.callee] {
            let values = set_elsewhere(call.callee).into_iter();
            origins.extend(values.flat_map(|value| self.origins_through(value, partial)));
        }
        let mut callees = Vec::new();
        for origin in origins {
            let classes = self.call(origin).map(|maker| self.classes_made(maker)).unwrap_or_default();
            if classes.is_empty() {
                callees.push(origin);
            }
            callees.extend(classes.into_iter().map(|class| self.method(class, "__call__").unwrap_or(origin)));
        }
        callees.dedup();
        callees
    }

    /// What the subclasses put in the place of a method that does nothing.
    fn overrides(&self, method: Node<'a>, call: &Call<'a>) -> Vec<Node<'a>> {
        let Some(class) = call.callee.owning_class().filter(|_| is_placeholder(method)) else {
            return Vec::new();
        };
        let subclasses = self.subclasses(class);
        let overrides = subclasses.iter().filter_map(|subclass| self.method(*subclass, method.name()));
        overrides.filter(|other| *other != method).collect()
    }

    /// The classes that an object may be of, and the roots of the modules that it may be.
    fn owners(&self, object: Node<'a>) -> Nodes<'a> {
        if object.text() == "self" {
            let Some(class) = object.class() else { return Nodes::default() };
            let inherits =
                |name| self.lineage(class).any(|it| !self.bindings(it).in_scope(it, name).is_empty());
            let name = object.parent().map_or("", Node::name);
            return if inherits(name) { Nodes::from([class]) } else { self.subclasses(class) };
        }
        let find = || {
            let moved = |call: &Call<'a>| call.receiver().filter(|_| matches!(call.name, "to" | "cuda"));
            let mut owners = Vec::new();
            for origin in self.origins_through(object, moved) {
                owners.extend(self.call(origin).map(|maker| self.classes_made(maker)).unwrap_or_default());
                owners.extend(self.modules_meant(origin).into_iter().map(|file| self.root_of(file)));
            }
            owners.sort();
            owners.dedup();
            owners
        };
        self.dispatch.classes.get(object, find).unwrap_or_default()
    }

    fn subclasses(&self, class: Node<'a>) -> Nodes<'a> {
        let find = || {
            let importers = self.some_importers(class.file()).into_iter();
            let mut files = self.affordable(importers, &format!("{}):", class.name()));
            files.push(class.file());
            let candidates = files.into_iter().flat_map(|file| self.classes_in(file)).copied();
            candidates.filter(|it| self.lineage(*it).skip(1).any(|base| base == class)).collect()
        };
        self.dispatch.subclasses.get(class, find).unwrap_or_default()
    }

    fn find_other_callers(&self, function: Node<'a>) -> Vec<Node<'a>> {
        let (owner, file) = (function.scope(), function.file());
        let is_method = owner.is(Kind::Class) && function.name() != "__init__";
        let spelling = match owner.kind() {
            // Calling the object runs these, so their names would be looked for in vain.
            Kind::Class if matches!(function.name(), "forward" | "__call__") => return Vec::new(),
            Kind::Class if is_method => format!(".{}(", function.name()),
            Kind::Class => owner.name().to_owned(),
            Kind::Function | Kind::Lambda => return Vec::new(),
            _ => function.name().to_owned(),
        };
        let mut candidates = self.some_importers(file);
        if is_method {
            // An object is handed to files that do not import its class, and a base class calls its subclass.
            let relatives = self.relatives(file).iter().filter(|it| **it != file && !candidates.contains(it));
            candidates.extend(relatives.collect::<Vec<_>>());
        }
        let files = self.affordable(candidates.into_iter(), &spelling);
        let mut callers: Vec<_> =
            files.iter().flat_map(|it| self.callers_in(*it, function)).map(|call| call.node).collect();
        for root in files.iter().chain([&file]).map(|it| self.root_of(*it)) {
            let is_handed_on =
                !is_method && root.spelled(function.name()).any(|it| !it.fills(Field::Function));
            if !is_method && !is_handed_on {
                continue;
            }
            let may_run_it = |call: &&Call<'a>| match call.definition {
                _ if is_method => call.name == function.name() && call.definition != Some(function),
                definition => definition.is_none() && call.path.is_empty(),
            };
            let candidates = self.calls_in(root).iter().filter(may_run_it);
            callers.extend(candidates.filter(|it| self.callees(it).contains(&function)).map(|it| it.node));
        }
        callers
    }

    /// The file that is asked about comes first, if it is one.
    fn some_importers(&self, file: FileId) -> Vec<FileId> {
        let importers = self.importers(file);
        let own = importers.binary_search(&self.file()).ok().map(|_| self.file());
        let others = importers.iter().copied().filter(|it| *it != self.file());
        own.into_iter().chain(others).take(MAX_IMPORTERS).collect()
    }

    /// The first few of these files that hold this text.
    fn affordable(&self, files: impl Iterator<Item = FileId>, spelling: &str) -> Vec<FileId> {
        let finder = memchr::memmem::Finder::new(spelling);
        let mut searched = self.dispatch.searched_files.borrow_mut();
        let mut found = Vec::new();
        for file in files {
            let has_room = searched.len() < MAX_CALLING_FILES_IN_ALL || searched.contains(&file);
            if has_room && finder.find(self.project.source(file).as_bytes()).is_some() {
                searched.insert(file);
                found.push(file);
            }
            if found.len() == MAX_CALLING_FILES {
                break;
            }
        }
        found
    }
}

/// The values of each `options.name = value` in the file, for an `options.name` that is passed around.
fn set_elsewhere(attribute: Node<'_>) -> Vec<Node<'_>> {
    if attribute.object().is_none_or(|object| !object.is(Kind::Identifier) || object.text() == "self") {
        return Vec::new();
    }
    let targets = attribute.root().occurrences(attribute).take(MAX_SPELLINGS).filter(|it| it.is_assigned());
    targets.filter_map(|target| target.parent()?.field(Field::Right)).collect()
}

fn is_placeholder(method: Node) -> bool {
    let does_nothing = |statement: Node| match statement.kind() {
        Kind::Raise => true,
        _ => statement.words().next().is_none(),
    };
    method.is(Kind::Function) && method.field(Field::Body).is_some_and(|it| it.children().all(does_nothing))
}
