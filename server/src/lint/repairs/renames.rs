//! Gives a renamed argument or import the spelling that the installed library has.

use super::{Crash, Repair, the_only};
use crate::cards;
use crate::python::edit::{self, Edit, Fix, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node, Place};

pub(super) fn rename(program: &Program, crash: &Crash) -> Option<Repair> {
    let old = crash.values.get("name")?;
    let holder = ["module", "holder", "function"].iter().find_map(|key| crash.values.get(*key))?;
    let new = cards::drop_in_replacement(old, holder)?;
    let line = &crash.lines[0];
    let edit = if crash.message.contains("keyword argument") {
        rename_argument(program, line, old, new)?
    } else {
        rename_import(program.statement_on(line)?, old, new)?
    };
    Repair::of(Fix::new(&format!("Write {new} in place of {old}"), vec![edit], Safety::Safe))
}

fn rename_argument(program: &Program, line: &Place, old: &str, new: &str) -> Option<Edit> {
    let call = the_only(program.calls_on(line).into_iter().filter(|call| call.keyword(old).is_some()))?;
    if call.keyword(new).is_some() {
        return None;
    }
    Some(edit::replace(call.keyword(old)?.parent()?.field(Field::Name)?, new))
}

/// The code goes on using the old name, so nothing else has to change.
fn rename_import(statement: Node, old: &str, new: &str) -> Option<Edit> {
    let module = statement.field(Field::Module).filter(|_| statement.is(Kind::Import))?.text();
    let (gone, kept): (Vec<Node>, Vec<Node>) =
        statement.children().filter(|child| child.is(Kind::Alias)).partition(|alias| alias.name() == old);
    let gone = the_only(gone)?;
    let (new_module, new_name) = new.rsplit_once('.').unwrap_or((module, new));
    let local_name = gone.field(Field::Alias).map_or(old, Node::text);
    let imported =
        if local_name == new_name { new_name.to_owned() } else { format!("{new_name} as {local_name}") };
    if new_module == module {
        return Some(edit::replace(gone, imported));
    }
    let mut lines = format!("from {new_module} import {imported}");
    if !kept.is_empty() {
        // Writing the list again would lose its comments.
        if statement.text().contains('#') {
            return None;
        }
        let line_break = edit::line_after(statement, "")?.text;
        let names: Vec<&str> = kept.into_iter().map(Node::text).collect();
        lines = format!("from {module} import {}{line_break}{lines}", names.join(", "));
    }
    Some(edit::replace(statement, lines))
}
