//! What an imported name stands for: something in another file of the project, or in an installed package.

use super::bindings::{Binding, Value};
use super::program::Program;
use super::project::join;
use super::syntax::{FileId, Kind, Node};

/// Aliases of aliases, and names that one file imports from the next, are followed this far.
const MAX_HOPS: usize = 6;

pub(super) enum Imported<'a> {
    /// The words of its full name, such as `torch`, `nn`, `Linear`.
    Installed(DottedName<'a>),
    /// A global name of another file, or an attribute of a class there.
    Own(Vec<Binding<'a>>),
}

#[derive(Clone)]
pub(super) struct DottedName<'a> {
    /// The dots of a relative import.
    dots: &'a str,
    words: Vec<&'a str>,
}

impl<'a> Program<'a> {
    /// The full name of something imported from outside the project: `torch.nn.functional.relu` for `F.relu`.
    pub fn path(&self, reference: Node<'a>) -> Option<String> {
        match self.imported(reference)? {
            Imported::Installed(name) => Some(name.text()),
            Imported::Own(_) => None,
        }
    }

    /// How the file spells an imported module or name at this place, such as `nn` for `torch.nn`.
    pub fn spelling(&self, path: &str, at: Node<'a>) -> Option<String> {
        let (root, bindings) = (at.root(), self.bindings(at));
        let imports = root.children().take_while(|it| it.precedes(at)).filter(|it| it.is(Kind::Import));
        let names = imports.flat_map(Node::words).filter_map(|word| word.split('.').next());
        let spell = |name: &'a str| {
            let global = bindings.in_scope(root, name);
            let Value::Import(module, imported) = global.first()?.value else { return None };
            let rest = path.strip_prefix(&join(module, imported))?;
            let is_shadowed = global.iter().any(|binding| !matches!(binding.value, Value::Import(..)))
                || at.ancestors().any(|it| it != root && !bindings.in_scope(it, name).is_empty());
            (!is_shadowed && (rest.is_empty() || rest.starts_with('.'))).then(|| format!("{name}{rest}"))
        };
        names.filter_map(spell).min_by_key(|spelling| spelling.matches('.').count())
    }

    pub(super) fn imported(&self, mut node: Node<'a>) -> Option<Imported<'a>> {
        let mut attributes = Vec::new();
        for _ in 0..MAX_HOPS {
            while let Some(object) = node.object() {
                attributes.insert(0, node.name());
                node = object;
            }
            if !node.is(Kind::Identifier) || node.text() == "self" {
                return None;
            }
            match self.bindings(node).reaching(node)[..] {
                [Binding { value: Value::Node(alias), .. }] => node = alias,
                [] => {
                    attributes.insert(0, node.text());
                    return self.through_wildcards(node.file(), &attributes, MAX_HOPS);
                }
                ref bindings => {
                    return self.resolve(node.file(), import_of(bindings, &attributes)?, MAX_HOPS);
                }
            }
        }
        None
    }

    /// The bindings of a file's global name, in whichever file of the project defines it.
    pub(super) fn global_bindings(&self, file: FileId, name: &'a str) -> Vec<Binding<'a>> {
        match self.global(file, &[name], MAX_HOPS) {
            Some(Imported::Own(bindings)) => bindings,
            _ => Vec::new(),
        }
    }

    /// What a dotted name means when `from` imports it.
    fn resolve(&self, from: FileId, name: DottedName<'a>, hops: usize) -> Option<Imported<'a>> {
        // PyTorch's own source may be the project, and still has to be known by its names.
        if name.dots.is_empty() && name.words.first() == Some(&"torch") {
            return Some(Imported::Installed(name));
        }
        let shortest = usize::from(name.dots.is_empty());
        let in_project = (shortest..name.words.len()).rev().find_map(|length| {
            let (module, rest) = name.words.split_at(length);
            let file = self.project.locate(from, &format!("{}{}", name.dots, module.join(".")))?;
            self.global(file, rest, hops.checked_sub(1)?)
        });
        in_project.or(Some(Imported::Installed(name)))
    }

    /// What a global name of `file`, followed by any attributes, stands for.
    fn global(&self, file: FileId, words: &[&'a str], hops: usize) -> Option<Imported<'a>> {
        let (name, attributes) = words.split_first()?;
        let module = self.module(file);
        let bindings = module.bindings.exported(module.root, name);
        if bindings.is_empty() {
            return self.through_wildcards(file, words, hops);
        }
        if let Some(imported) = import_of(&bindings, attributes) {
            return self.resolve(file, imported, hops);
        }
        match (&bindings[..], attributes) {
            (_, []) => Some(Imported::Own(bindings)),
            ([class], [member]) if class.target.is(Kind::Class) => {
                Some(Imported::Own(module.bindings.in_scope(class.target, member).to_vec()))
            }
            _ => Some(Imported::Own(Vec::new())),
        }
    }

    fn through_wildcards(&self, file: FileId, words: &[&'a str], hops: usize) -> Option<Imported<'a>> {
        let wildcards = &self.module(file).bindings.wildcards;
        let in_project = wildcards.iter().rev().find_map(|module| {
            let other = self.project.locate(file, module)?;
            // Most of what a package offers need not be parsed to see that it lacks the name.
            let source = self.project.source(other);
            let may_have_it = source.contains(words.first()?) || source.contains("import *");
            may_have_it.then(|| self.global(other, words, hops.checked_sub(1)?))?
        });
        // Only a lone `import *` says where a name is from, and only a class's name cannot be a built-in's.
        in_project.or_else(|| match wildcards[..] {
            [module] if module.starts_with("torch.") && words.first()?.starts_with(char::is_uppercase) => {
                Some(Imported::Installed(DottedName::new(module, "", words)))
            }
            _ => None,
        })
    }
}

impl<'a> DottedName<'a> {
    pub(super) fn text(&self) -> String {
        let mut text = self.words.join(".");
        text.insert_str(0, self.dots);
        text
    }

    pub(super) fn last_word(&self) -> &'a str {
        self.words.last().copied().unwrap_or_default()
    }

    fn new(module: &'a str, name: &'a str, attributes: &[&'a str]) -> Self {
        let absolute = module.trim_start_matches('.');
        let words = absolute.split('.').chain(name.split('.')).chain(attributes.iter().copied());
        Self {
            dots: &module[..module.len() - absolute.len()],
            words: words.filter(|it| !it.is_empty()).collect(),
        }
    }
}

/// The name that these bindings import, with the attributes after it, if all of them are imports.
fn import_of<'a>(bindings: &[Binding<'a>], attributes: &[&'a str]) -> Option<DottedName<'a>> {
    let Value::Import(module, name) = bindings.first()?.value else { return None };
    let are_imports = bindings.iter().all(|binding| matches!(binding.value, Value::Import(..)));
    are_imports.then(|| DottedName::new(module, name, attributes))
}
