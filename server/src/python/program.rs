//! The meaning of one file, in its project: its calls, and the functions and classes that they lead to.
//!
//! Other files are read only when a question leads into them.

use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashMap;

use super::bindings::{Binding, Bindings, Value};
use super::call::Call;
use super::dispatch::Dispatch;
use super::imports::Imported;
use super::memo::Memo;
use super::project::Project;
use super::syntax::{Field, FileId, Kind, Node};
use super::unfinished::Unfinished;

/// Base classes are followed this deep.
const MAX_BASES: usize = 6;
/// A file's relatives start from this many of the files that import it.
const MAX_IMPORTERS: usize = 16;
const MAX_RELATIVES: usize = 100;
/// Of the calls before or after a node, this many are looked at, so that a long script takes linear time.
const MAX_NEARBY_CALLS: usize = 400;
/// Of a name that occurs more often than this in its scope, not every use is known.
const MAX_USES: usize = 200;

pub(crate) struct Program<'a> {
    pub project: &'a Project,
    /// The file that is asked about.
    file: FileId,
    /// By `FileId`.
    modules: Vec<OnceCell<Box<Module<'a>>>>,
    pub(super) dispatch: Dispatch<'a>,
    pub(super) chosen: Memo<'a>,
    /// For `lint`, which knows the calls that give back the object they are given.
    pub makers: Memo<'a>,
}

/// What a program's answers so far rest on.
#[derive(Default)]
pub(crate) struct Dependencies {
    read: Vec<FileId>,
    /// The files whose importers were looked for.
    searched: Vec<FileId>,
}

/// What is known of one file.
pub(super) struct Module<'a> {
    pub root: Node<'a>,
    pub bindings: Bindings<'a>,
    pub functions: FxHashMap<&'a str, Vec<Node<'a>>>,
    classes: Vec<Node<'a>>,
    /// For each class asked about, its first base that the project defines.
    own_bases: RefCell<FxHashMap<Node<'a>, Option<Node<'a>>>>,
    unfinished: Unfinished,
    importers: OnceCell<Vec<FileId>>,
    relatives: OnceCell<Vec<FileId>>,
    /// Finding them needs the bindings of other files, but never their calls.
    calls: OnceCell<Calls<'a>>,
}

#[derive(Default)]
struct Calls<'a> {
    /// In source order.
    all: Vec<Call<'a>>,
    /// For each node's position, and for the end, the number of calls before it.
    before: Vec<u32>,
    /// For each function that is called, indices into `all`.
    by_function: FxHashMap<Node<'a>, Vec<usize>>,
}

impl<'a> Program<'a> {
    pub fn new(project: &'a Project, file: FileId) -> Self {
        let modules = std::iter::repeat_with(OnceCell::new).take(project.file_count()).collect();
        Self {
            project,
            file,
            modules,
            dispatch: Dispatch::default(),
            chosen: Memo::default(),
            makers: Memo::default(),
        }
    }

    /// Asks about another file, keeping what has been learnt of the project.
    pub fn turn_to(&mut self, file: FileId) {
        self.file = file;
        // These answers are bounded by what was asked before, which must not depend on the other files.
        self.dispatch = Dispatch::default();
        self.chosen = Memo::default();
        self.makers = Memo::default();
    }

    pub fn file(&self) -> FileId {
        self.file
    }

    pub fn dependencies(&self) -> Dependencies {
        // A file that is imported may have been passed over for lacking a name.
        let mut dependencies =
            Dependencies { read: self.project.imported_by(self.file), searched: Vec::new() };
        for module in self.modules.iter().filter_map(OnceCell::get) {
            dependencies.read.push(module.root.file());
            dependencies.read.extend(module.relatives.get().into_iter().flatten());
            if let Some(importers) = module.importers.get() {
                dependencies.read.extend(importers);
                dependencies.searched.push(module.root.file());
            }
        }
        dependencies
    }

    pub fn root(&self) -> Node<'a> {
        self.project.tree(self.file).root()
    }

    /// This file's, in source order.
    pub fn calls(&self) -> &[Call<'a>] {
        &self.calls_of(self.file).all
    }

    pub fn classes(&self) -> &[Node<'a>] {
        self.classes_in(self.file)
    }

    pub fn calls_named(&self, name: &'static str) -> impl Iterator<Item = &Call<'a>> {
        self.calls().iter().filter(move |call| call.name == name)
    }

    pub fn imports(&self, package: &str) -> bool {
        self.module(self.file).bindings.packages.contains(package)
    }

    /// The files that import this one.
    pub fn importers(&self, file: FileId) -> &[FileId] {
        self.module(file).importers.get_or_init(|| self.project.importers_of(file))
    }

    /// A file, some that import it, and all that those import: the files that may run together with it.
    pub fn relatives(&self, file: FileId) -> &[FileId] {
        self.module(file).relatives.get_or_init(|| {
            let mut files = vec![file];
            files.extend(self.importers(file).iter().take(MAX_IMPORTERS));
            let mut next = 0;
            while next < files.len() && files.len() < MAX_RELATIVES {
                for imported in self.project.imported_by(files[next]) {
                    if files.len() < MAX_RELATIVES && !files.contains(&imported) {
                        files.push(imported);
                    }
                }
                next += 1;
            }
            files
        })
    }

    /// The root of a file, which from now on counts as read.
    pub fn root_of(&self, file: FileId) -> Node<'a> {
        self.module(file).root
    }

    /// The bindings of the file that holds `node`.
    pub fn bindings(&self, node: Node<'a>) -> &Bindings<'a> {
        &self.module(node.file()).bindings
    }

    /// Whether this byte is in a top-level statement that does not parse or is still being typed.
    pub fn is_unfinished(&self, file: FileId, offset: usize) -> bool {
        self.module(file).unfinished.covers(offset)
    }

    pub fn call(&self, node: Node<'a>) -> Option<&Call<'a>> {
        if !node.is(Kind::Call) {
            return None;
        }
        let calls = self.calls_of(node.file());
        calls.all.get(calls.before[node.index()] as usize).filter(|call| call.node == node)
    }

    /// The call of a method of `receiver`, as in `receiver.to(device)`.
    pub fn call_on(&self, receiver: Node<'a>) -> Option<&Call<'a>> {
        let method =
            receiver.parent().filter(|it| it.fills(Field::Function) && receiver.fills(Field::Object))?;
        self.call(method.parent()?)
    }

    /// The call that `argument` is given to, by position or by keyword.
    pub fn call_given(&self, argument: Node<'a>) -> Option<&Call<'a>> {
        let list =
            argument.ancestors().find(|it| !it.is(Kind::Keyword)).filter(|it| it.is(Kind::Arguments))?;
        self.call(list.parent()?)
    }

    /// The calls written in `region`, those of nested functions included.
    pub fn calls_in(&self, region: Node<'a>) -> &[Call<'a>] {
        let calls = self.calls_of(region.file());
        &calls.all[calls.before[region.index()] as usize..calls.before[region.index_after()] as usize]
    }

    /// The calls that are written before `node` in its function, nearest first.
    pub fn calls_before(&self, node: Node<'a>) -> impl Iterator<Item = &Call<'a>> + Clone {
        let calls = self.calls_in(node.scope());
        let earlier =
            calls[..calls.partition_point(|call| call.node < node)].iter().rev().take(MAX_NEARBY_CALLS);
        earlier.filter(move |call| call.node.scope() == node.scope() && call.node.precedes(node))
    }

    /// The calls that are written after `node` in its function.
    pub fn calls_after(&self, node: Node<'a>) -> impl Iterator<Item = &Call<'a>> + Clone {
        let calls = self.calls_in(node.scope());
        let later = calls[calls.partition_point(|call| call.node <= node)..].iter().take(MAX_NEARBY_CALLS);
        later.filter(move |call| call.node.scope() == node.scope() && node.precedes(call.node))
    }

    /// The bindings of a name, or of an attribute that this class or one of its bases sets.
    pub fn reaching(&self, reference: Node<'a>) -> Vec<Binding<'a>> {
        let found = self.bindings(reference).reaching(reference);
        match reference.owning_class() {
            Some(class) if found.is_empty() => {
                let mut inherited =
                    self.lineage(class).map(|it| self.bindings(it).in_scope(it, reference.text()));
                inherited.find(|bindings| !bindings.is_empty()).unwrap_or_default().to_vec()
            }
            _ => found,
        }
    }

    /// As `reaching`, but a name from another file of the project has its bindings there.
    pub fn defining(&self, reference: Node<'a>) -> Vec<Binding<'a>> {
        let found = self.reaching(reference);
        if found.iter().all(|binding| matches!(binding.value, Value::Import(..)))
            && let Some(Imported::Own(bindings)) = self.imported(reference)
        {
            return bindings;
        }
        found
    }

    /// The value of a name that only one assignment or definition in its own file reaches.
    pub fn sole_value(&self, reference: Node<'a>) -> Option<Node<'a>> {
        reference.is_reference().then(|| sole_node(&self.bindings(reference).reaching(reference)))?
    }

    /// The places in its own file that may read what is assigned to this name. `None` if they are too many.
    pub fn uses(&self, target: Node<'a>) -> Option<Vec<Node<'a>>> {
        let occurrences: Vec<_> = target.scope().occurrences(target).take(MAX_USES).collect();
        let is_read = |it: &Node<'a>| !it.is_assigned() || it.statement().is(Kind::AugmentedAssignment);
        let is_reached = |it: &Node<'a>| self.reaching(*it).iter().any(|binding| binding.target == target);
        (occurrences.len() < MAX_USES)
            .then(|| occurrences.into_iter().filter(is_read).filter(is_reached).collect())
    }

    /// The roots of a file and of those that import it, if their text holds this word.
    pub fn files_with(&self, word: &str, file: FileId) -> impl Iterator<Item = Node<'a>> {
        let files = std::iter::once(file).chain(self.importers(file).iter().copied());
        files.filter(move |it| self.project.source(*it).contains(word)).map(|it| self.root_of(it))
    }

    /// A class, then its first base that the project defines, and so on.
    pub fn lineage(&self, class: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        std::iter::successors(Some(class), |class| self.own_base(*class)).take(MAX_BASES)
    }

    pub fn method(&self, class: Node<'a>, name: &'a str) -> Option<Node<'a>> {
        let binding =
            self.lineage(class).find_map(|class| self.bindings(class).in_scope(class, name).last())?;
        binding.target.is(Kind::Function).then_some(binding.target)
    }

    pub(super) fn module(&self, file: FileId) -> &Module<'a> {
        self.modules[file.0].get_or_init(|| Box::new(Module::new(self.project, file)))
    }

    pub(super) fn classes_in(&self, file: FileId) -> &[Node<'a>] {
        &self.module(file).classes
    }

    /// Whether a file may load modules whose names it computes.
    pub(super) fn imports_by_name(&self, file: FileId) -> bool {
        self.module(file).bindings.packages.contains("importlib")
    }

    fn own_base(&self, class: Node<'a>) -> Option<Node<'a>> {
        let known = &self.module(class.file()).own_bases;
        if let Some(base) = known.borrow().get(&class) {
            return *base;
        }
        let mut bases = class.field(Field::Superclasses)?.children();
        let base = bases.find_map(|base| self.class_named(base).filter(|found| *found != class));
        known.borrow_mut().insert(class, base);
        base
    }

    fn class_named(&self, reference: Node<'a>) -> Option<Node<'a>> {
        let value = match self.imported(reference) {
            Some(Imported::Own(bindings)) => sole_node(&bindings),
            Some(Imported::Installed(_)) => None,
            None => self.sole_value(reference),
        };
        value.filter(|value| value.is(Kind::Class))
    }

    fn calls_of(&self, file: FileId) -> &Calls<'a> {
        let module = self.module(file);
        module.calls.get_or_init(|| {
            let mut calls =
                Calls { before: Vec::with_capacity(module.root.index_after() + 1), ..Calls::default() };
            for node in module.root.subtree() {
                calls.before.push(calls.all.len() as u32);
                let Some(call) = self.read_call(node) else { continue };
                let constructor = || self.method(call.class()?, "__init__");
                if let Some(function) = call.function().or_else(constructor) {
                    calls.by_function.entry(function).or_default().push(calls.all.len());
                }
                calls.all.push(call);
            }
            calls.before.push(calls.all.len() as u32);
            calls
        })
    }

    fn read_call(&self, node: Node<'a>) -> Option<Call<'a>> {
        if !node.is(Kind::Call) {
            return None;
        }
        let callee = node.field(Field::Function)?;
        let value = match self.imported(callee) {
            Some(Imported::Installed(name)) => {
                return Some(Call {
                    node,
                    callee,
                    name: name.last_word(),
                    path: name.text(),
                    definition: None,
                });
            }
            Some(Imported::Own(bindings)) => sole_node(&bindings),
            None if callee.is(Kind::Attribute) => self.called_method(callee),
            None => self.sole_value(callee),
        };
        let definition = value.filter(|value| matches!(value.kind(), Kind::Function | Kind::Class));
        Some(Call { node, callee, name: callee.name(), path: String::new(), definition })
    }

    /// The method that `self.name`, `super().name` or `trainer.name` stands for.
    fn called_method(&self, callee: Node<'a>) -> Option<Node<'a>> {
        let object = callee.object()?;
        let class = if let Some(class) = callee.owning_class() {
            class
        } else if object.field(Field::Function).is_some_and(|function| function.text() == "super") {
            self.lineage(object.class()?).nth(1)?
        } else {
            self.class_named(self.sole_value(object)?.field(Field::Function)?)?
        };
        self.method(class, callee.name())
    }

    pub(super) fn callers_in(&self, file: FileId, function: Node<'a>) -> impl Iterator<Item = &Call<'a>> {
        let calls = self.calls_of(file);
        calls.by_function.get(&function).into_iter().flatten().map(|index| &calls.all[*index])
    }
}

impl Dependencies {
    /// Whether the answers may differ now that a file has changed, and imports these.
    pub fn are_affected_by(&self, changed: FileId, imported: &[FileId]) -> bool {
        self.read.contains(&changed) || imported.iter().any(|file| self.searched.contains(file))
    }
}

impl<'a> Module<'a> {
    fn new(project: &'a Project, file: FileId) -> Self {
        let tree = project.tree(file);
        let mut module = Self {
            root: tree.root(),
            bindings: Bindings::new(tree.root()),
            functions: FxHashMap::default(),
            classes: Vec::new(),
            own_bases: RefCell::default(),
            unfinished: Unfinished::find(tree),
            importers: OnceCell::new(),
            relatives: OnceCell::new(),
            calls: OnceCell::new(),
        };
        for node in tree.root().subtree() {
            match node.kind() {
                Kind::Class => module.classes.push(node),
                Kind::Function => module.functions.entry(node.name()).or_default().push(node),
                _ => {}
            }
        }
        module
    }
}

fn sole_node<'a>(bindings: &[Binding<'a>]) -> Option<Node<'a>> {
    match bindings {
        [Binding { value: Value::Node(value), .. }] => Some(*value),
        _ => None,
    }
}
