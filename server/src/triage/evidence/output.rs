//! What the rest of a run's output says: its batch size, how far it got, its GPU and its versions.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::ops::Range;

use super::tables::{Application, Statement, tables};
use crate::base::facts::{Facts, Origin};
use crate::log::Log;
use crate::triage::Failure;

/// Where one passage makes one [`Statement`]. It is searched only as far as a failure needs it.
struct Mentions<'a> {
    statement: &'static Statement,
    passage_offset: u64,
    passage: &'a str,
    search: RefCell<Search>,
}

#[derive(Default)]
struct Search {
    /// Where each mention so far starts in the passage.
    starts: Vec<usize>,
    resumes_at: usize,
}

/// Adds the facts named `log.*` to the failures of one log. A fact that is already known stays.
pub(in crate::triage) fn add_log_facts(failures: &mut [Failure], log: &Log) {
    if failures.is_empty() {
        return;
    }
    let texts: Vec<_> = log.passages.texts().collect();
    let mut mentions: Vec<Vec<Mentions>> = Vec::new();
    for statement in &tables().statements {
        let in_passages = texts.iter().map(|(offset, text)| Mentions::new(statement, *offset, text));
        mentions.push(in_passages.collect());
    }
    let is_printed = |application: &&Application| {
        application.printed.iter().any(|printed| texts.iter().any(|(_, text)| holds(text, printed)))
    };
    let application = tables().applications.iter().find(is_printed);

    let commands = mentions.iter().flatten().filter(|mentions| mentions.statement.starts_run);
    let mut run_starts: Vec<u64> = commands.flat_map(Mentions::all_offsets).collect();
    let earlier = failures.iter().filter(|failure| failure.earlier);
    run_starts.extend(earlier.flat_map(|failure| &failure.extents).map(|extent| extent.end.offset.0));
    for failure in failures {
        let at = failure.span.start.offset.0;
        let start = run_starts.iter().copied().filter(|&start| start <= at).max().unwrap_or(0);
        let end = if failure.earlier { at } else { u64::MAX };
        let mut facts = facts_of_run(&mentions, start..end, failure.span.end.offset.0);
        if let Some(application) = application {
            application.describe(Origin::Log, &mut facts);
        }
        facts.extend(std::mem::take(&mut failure.facts));
        failure.facts = facts;
    }
}

/// On a passage, this is several times as fast as `str::contains`.
fn holds(passage: &str, text: &str) -> bool {
    memchr::memmem::find(passage.as_bytes(), text.as_bytes()).is_some()
}

impl<'a> Mentions<'a> {
    fn new(statement: &'static Statement, passage_offset: u64, passage: &'a str) -> Self {
        Self { statement, passage_offset, passage, search: RefCell::default() }
    }

    fn all_offsets(&self) -> Vec<u64> {
        self.starts_before(u64::MAX).iter().map(|&start| self.passage_offset + start as u64).collect()
    }

    fn last_within(&self, range: &Range<u64>) -> Option<regex::Captures<'a>> {
        let is_within = |start: &&usize| range.contains(&(self.passage_offset + **start as u64));
        let start = *self.starts_before(range.end).iter().rfind(is_within)?;
        self.statement.regex().captures_at(self.passage, start)
    }

    /// All that come before the offset `end` in the log, and perhaps more.
    fn starts_before(&self, end: u64) -> RefMut<'_, Vec<usize>> {
        let mut search = self.search.borrow_mut();
        while search.resumes_at < self.passage.len() && self.passage_offset + (search.resumes_at as u64) < end
        {
            let lacks_the_cue = search.resumes_at == 0 && !holds(self.passage, &self.statement.cue);
            let found = if lacks_the_cue {
                None
            } else {
                self.statement.regex().find_at(self.passage, search.resumes_at)
            };
            let found = found.filter(|found| !found.is_empty());
            search.starts.extend(found.map(|found| found.start()));
            search.resumes_at = found.map_or(self.passage.len(), |found| found.end());
        }
        RefMut::map(search, |search| &mut search.starts)
    }
}

/// `mentions` has a list for each statement, in the order in which a later one wins.
fn facts_of_run(mentions: &[Vec<Mentions>], run: Range<u64>, failed_at: u64) -> Facts {
    let mut facts = Facts::default();
    let mut packages = BTreeMap::new();
    for in_passages in mentions {
        let Some(statement) = in_passages.first().map(|mentions| mentions.statement) else { continue };
        let end = if statement.footer { run.end } else { run.end.min(failed_at + 1) };
        let last = in_passages.iter().rev().find_map(|mentions| mentions.last_within(&(run.start..end)));
        let Some(captures) = last else { continue };
        for name in statement.regex().capture_names().flatten() {
            let Some(value) = captures.name(name).map(|value| value.as_str()) else { continue };
            if let Some(package) = &statement.package {
                packages.insert(package, value);
            } else if let Ok(number) = value.parse::<i64>() {
                facts.set(Origin::Log, name, number);
            } else {
                facts.set(Origin::Log, name, value);
            }
        }
    }
    if !packages.is_empty() {
        facts.set(Origin::Log, "packages", packages);
    }
    facts
}
