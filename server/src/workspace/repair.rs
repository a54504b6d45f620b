//! Reads the source behind a crash, for the layer at fault and the edit that ends it.

use std::path::PathBuf;

use super::diagnostic::{Diagnostic, Explanation, FileEdit, FileKey, Fix, MatchKind, Site, State, file_name};
use super::sources::Sources;
use crate::base::facts::Origin;
use crate::lint::{self, Crash};
use crate::python::edit::{self, Safety};
use crate::python::program::Program;
use crate::python::project::Project;
use crate::python::syntax::{FileId, Place};
use crate::triage::{Certainty, Failure};

/// The files of a traceback.
#[derive(Default)]
struct Files<'a> {
    project: Project,
    sites: Vec<(FileId, &'a Site)>,
}

/// `sites` are the user's lines, innermost first, for as long as each matches the traceback.
pub(super) fn add_repair(
    diagnostic: &mut Diagnostic,
    failure: &Failure,
    sites: &[Site],
    sources: &Sources,
) -> Option<()> {
    let Some(Explanation { card, values, kind: MatchKind::Exact }) = &diagnostic.explanation else {
        return None;
    };
    let repairer = lint::repairer(
        failure.matched.as_ref()?.refinement.as_ref().map_or(&card.id, |refinement| refinement),
    )?;
    if sites.is_empty() || failure.source.as_ref()?.certainty != Certainty::RaisedThere {
        return None;
    }
    let mut files = Files::default();
    let lines: Vec<Place> = sites.iter().map(|site| files.add(site)).collect();
    let program = Program::new(&files.project, lines[0].file);
    let called = failure.stack.iter().rev().take_while(|frame| !frame.is_users).last();
    let called_file = called.map(|called| called.frame.path.as_str());
    let repair = repairer(&program, &Crash { message: &failure.message, values, lines, called_file })?;

    if let Some((name, made)) = &repair.layer {
        let site = files.site(made.file)?;
        let made_at = format!("{}:{}", file_name(&site.file.name()), site.text.line_at(made.range.start) + 1);
        diagnostic.facts.set(Origin::Source, "layer", name);
        diagnostic.facts.set(Origin::Source, "made_at", site.file.path().map(|_| made_at));
    }
    // The edit is offered for as long as the files are as they ran, so it has to be made for that text.
    let fix = repair.fix?;
    if diagnostic.state == State::Current && is_saved(files.site(fix.file())?, sources) {
        diagnostic.fixes.push(files.fix(&fix)?);
    }
    Some(())
}

fn is_saved(site: &Site, sources: &Sources) -> bool {
    let Some(path) = site.file.path() else { return true };
    sources.text_on_disk(path).is_some_and(|saved| saved.as_str().lines().eq(site.text.as_str().lines()))
}

impl<'a> Files<'a> {
    fn add(&mut self, site: &'a Site) -> Place {
        let path = match &site.file {
            FileKey::Path(path) => path.clone(),
            FileKey::Buffer(name) => PathBuf::from(name),
        };
        let file = self.project.put(&path, site.text.as_str());
        self.sites.push((file, site));
        let start = site.text.line_start(site.line);
        Place { file, range: start..start + site.text.line(site.line).len() }
    }

    fn site(&self, file: FileId) -> Option<&'a Site> {
        self.sites.iter().find(|(own, _)| *own == file).map(|(_, site)| *site)
    }

    fn fix(&self, fix: &edit::Fix) -> Option<Fix> {
        let site = self.site(fix.file())?;
        let edits = fix.edits.iter().map(|edit| FileEdit {
            file: site.file.clone(),
            range: site.text.range(edit.range.clone()),
            text: edit.text.clone(),
        });
        Some(Fix { title: fix.label(), edits: edits.collect(), is_safe: fix.safety == Safety::Safe })
    }
}
