//! What a class is given when it is picked at run time, as in `TRAINERS[name](model)`, or by a factory.

use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{FileId, Kind, Node};

/// A class's picks are looked for in this many files, since each has to be parsed.
const MAX_FILES: usize = 16;
/// Of each file's calls, this many are looked at, so that a file of many classes takes linear time.
const MAX_CALLS: usize = 2000;
/// Only parameters that are named after what the rules ask about are worth the search.
const PARAMETER_WORDS: &[&str] = &["model", "net", "student", "classifier", "criteri", "loss", "optim"];

impl<'a> Program<'a> {
    /// The makers of what a parameter of a constructor or a static method is given. Any other origin stands
    /// for itself.
    pub(super) fn makers_behind_picks(&self, origin: Node<'a>) -> Vec<Node<'a>> {
        if !is_worth_following(origin) {
            return vec![origin];
        }
        let known = self.makers.get(origin, || self.find_makers_behind_picks(origin));
        known.map_or_else(|| vec![origin], |makers| makers.to_vec())
    }

    fn find_makers_behind_picks(&self, parameter: Node<'a>) -> Vec<Node<'a>> {
        let method = parameter.scope();
        let mut makers = Vec::new();
        for pick in self.picks_of(method) {
            match pick.argument_for(parameter) {
                Some(argument) => makers.extend(self.makers(argument)),
                None => makers.push(parameter),
            }
        }
        // If there are plain calls too, the trail ended here because one of them hides its arguments.
        if makers.is_empty() || !self.callers(method).is_empty() {
            makers.push(parameter);
        }
        makers
    }

    /// The calls that may run this method by way of a table, a class's name, or a subclass that inherits it.
    fn picks_of(&self, method: Node<'a>) -> Vec<&Call<'a>> {
        let files = self.files_that_may_pick(method.scope()).into_iter();
        let calls = files.flat_map(|file| self.calls_in(self.root_of(file)).iter().take(MAX_CALLS));
        let runs_it = |callee: Node<'a>| match callee.kind() {
            Kind::Class => self.method(callee, "__init__") == Some(method),
            _ => callee == method && is_static(method),
        };
        let callees = |call: &Call<'a>| [self.classes_made(call), self.called_through_class(call)].concat();
        let unnamed = calls.filter(|call| call.function().is_none() && call.path.is_empty());
        unnamed.filter(|call| callees(call).into_iter().any(runs_it)).collect()
    }

    /// The class's own file, those that import it, and those that import a table with the class in it.
    fn files_that_may_pick(&self, class: Node<'a>) -> Vec<FileId> {
        let importers = self.importers(class.file()).iter().copied().take(MAX_FILES);
        let tables = importers.clone().filter(|file| self.project.source(*file).contains(class.name()));
        let table_users = tables.flat_map(|file| self.importers(file).iter().copied());
        let mut files = vec![class.file()];
        for file in importers.chain(table_users) {
            if files.len() == MAX_FILES {
                break;
            }
            if !files.contains(&file) {
                files.push(file);
            }
        }
        files
    }
}

fn is_static(method: Node) -> bool {
    method.decorators().any(|it| matches!(it.text(), "@staticmethod" | "@classmethod"))
}

fn is_worth_following(origin: Node) -> bool {
    let is_parameter = origin.is(Kind::Identifier) && origin.position_in_call().is_some();
    is_parameter
        && (origin.scope().name() == "__init__" || is_static(origin.scope()))
        && PARAMETER_WORDS.iter().any(|word| origin.text().contains(word))
}
