//! The status of the protocol extension.

use serde_json::{Value, json};

use super::to_proto::Translator;
use crate::render;
use crate::workspace::{Problem, Severity, Snapshot};

const MAX_LISTED_FAILURES: usize = 100;

/// All but `failures`, which take longer and change less often.
pub(super) fn counts(snapshot: &Snapshot, threads: u32, is_syncing: bool) -> Value {
    let problems = &snapshot.problems;
    let errors =
        problems.partition_point(|problem| problem.annotation.diagnostic.severity == Severity::Error);
    let mut notices = snapshot.notices.clone();
    if problems.len() > MAX_LISTED_FAILURES {
        notices.push(format!("only the first {MAX_LISTED_FAILURES} failures are listed"));
    }
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "logs": snapshot.followed_logs,
        "streams": snapshot.followed_streams,
        "errors": errors,
        "warnings": problems.len() - errors,
        "notices": notices,
        "cards": snapshot.engine.deck.size(),
        "threads": threads,
        "syncing": is_syncing,
    })
}

pub(super) fn with_failures(mut counts: Value, snapshot: &Snapshot, translator: &Translator) -> Value {
    let listed = snapshot.problems.iter().take(MAX_LISTED_FAILURES);
    counts["failures"] = listed.map(|problem| failure(problem, translator)).collect();
    counts
}

fn failure(problem: &Problem, translator: &Translator) -> Value {
    let diagnostic = problem.annotation.as_it_stands();
    json!({
        "id": problem.annotation.occurrence,
        "message": render::one_line(&diagnostic.message),
        "severity": diagnostic.severity,
        "card": diagnostic.card().map(|card| &card.id),
        "title": diagnostic.card().map(|card| &card.title),
        "advice": render::advice(&diagnostic).markdown,
        "count": problem.occurrences.len(),
        "time": jiff::Timestamp::try_from(problem.time).ok().map(|time| format!("{time:.0}")),
        "stream": problem.stream,
        "log": problem.log.as_ref().and_then(|log| translator.location(log)),
        "location": problem.annotation.marked_line.as_ref().and_then(|line| translator.location(line)),
    })
}
