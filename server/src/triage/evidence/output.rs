//! What the rest of a run's output says: its batch size, how far it got, its GPU and its versions.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::tables::{Application, Statement, tables};
use crate::base::facts::{Facts, Origin};
use crate::log::Log;
use crate::triage::Failure;

/// Where one passage makes one [`Statement`]. It is searched only if no later passage makes it too.
struct Mentions<'a> {
    statement: &'static Statement,
    passage_offset: u64,
    passage: &'a str,
    starts: OnceCell<Vec<usize>>,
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
    let mut run_starts: Vec<u64> = commands.flat_map(Mentions::offsets).collect();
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
        Self { statement, passage_offset, passage, starts: OnceCell::new() }
    }

    fn offsets(&self) -> impl DoubleEndedIterator<Item = u64> {
        let search = || {
            if !holds(self.passage, &self.statement.cue) {
                return Vec::new();
            }
            self.statement.regex().find_iter(self.passage).map(|found| found.start()).collect()
        };
        self.starts.get_or_init(search).iter().map(|&start| self.passage_offset + start as u64)
    }

    fn last_within(&self, range: &Range<u64>) -> Option<regex::Captures<'a>> {
        let offset = self.offsets().rfind(|offset| range.contains(offset))?;
        self.statement.regex().captures_at(self.passage, (offset - self.passage_offset) as usize)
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
