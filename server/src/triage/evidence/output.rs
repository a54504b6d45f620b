//! What the rest of a run's output says: its batch size, how far it got, its GPU and its versions.

use std::collections::BTreeMap;
use std::ops::Range;

use super::tables::{Application, Statement, tables};
use crate::base::facts::{Facts, Origin};
use crate::log::Log;
use crate::triage::Failure;

/// One match of a [`Statement`].
struct Mention {
    offset: u64,
    statement: &'static Statement,
    values: Vec<(&'static str, String)>,
}

/// Adds the facts named `log.*` to the failures of one log. A fact that is already known stays.
pub(in crate::triage) fn add_log_facts(failures: &mut [Failure], log: &Log) {
    if failures.is_empty() {
        return;
    }
    let texts: Vec<_> = log.passages.texts().collect();
    let mut mentions = Vec::new();
    for statement in &tables().statements {
        for (start, text) in texts.iter().filter(|(_, text)| text.contains(&statement.cue)) {
            mentions.extend(find_mentions(statement, *start, text));
        }
    }
    let is_printed = |application: &&Application| {
        application.printed.iter().any(|printed| texts.iter().any(|(_, text)| text.contains(printed)))
    };
    let application = tables().applications.iter().find(is_printed);

    let mut run_starts: Vec<u64> = mentions
        .iter()
        .filter(|mention| mention.statement.starts_run)
        .map(|mention| mention.offset)
        .collect();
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

fn find_mentions(statement: &'static Statement, start: u64, text: &str) -> impl Iterator<Item = Mention> {
    let regex = statement.regex();
    regex.captures_iter(text).map(move |captures| {
        let names = regex.capture_names().flatten();
        let values = names.filter_map(|name| Some((name, captures.name(name)?.as_str().to_owned())));
        Mention { offset: start + captures.get_match().start() as u64, statement, values: values.collect() }
    })
}

/// `mentions` are in the order in which a later one wins.
fn facts_of_run(mentions: &[Mention], run: Range<u64>, failed_at: u64) -> Facts {
    let mut facts = Facts::default();
    let mut packages = BTreeMap::new();
    for mention in mentions {
        if !run.contains(&mention.offset) || (mention.offset > failed_at && !mention.statement.footer) {
            continue;
        }
        for (name, value) in &mention.values {
            if let Some(package) = &mention.statement.package {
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
