//! Failure, card and threads to the text that the user reads. This one renderer serves the hover, the
//! terminal and JSON. Does no I/O.

mod finding;
mod links;

use std::collections::BTreeSet;

pub(crate) use finding::{Finding, Link, MatchKind, RelatedLine, SourceLine};
pub(crate) use links::cited_links;

use crate::base::facts::Facts;
use crate::base::markdown;
use crate::cards::{self, Card, Values};
use crate::threads::Resolution;
use crate::triage::{Certainty, Failure, Source};
use links::Threads;

/// About one screen.
const MAX_ADVICE_CHARACTERS: usize = 2450;
const MAX_MESSAGE_CHARACTERS: usize = 1000;

pub(crate) struct Advice {
    pub(crate) markdown: String,
    pub(crate) links: Vec<Link>,
}

/// A card on its own, as for a source check or `explain`.
pub(crate) fn for_card(card: &Card, values: &Values, stored: &[Resolution]) -> Advice {
    let text = paragraphs([heading(card), cards::fill_or_generalise(card, values, &Facts::default())]);
    with_threads(text, &Threads::new(Some(card), stored, &card.title))
}

/// `similar` stands in when no signature matched. `paths` names the logs that were read together.
pub(crate) fn finding(
    failure: Failure,
    similar: Option<&Card>,
    stored: &[Resolution],
    paths: &[&str],
) -> Finding {
    let exact = failure.matched.as_ref().map(|matched| &*matched.card);
    let card = exact.or(similar);
    let advice = with_threads(explanation(&failure, similar), &Threads::new(card, stored, &failure.message));
    let one_line = |message: &str| markdown::clipped(&markdown::printable(message), MAX_MESSAGE_CHARACTERS);
    let related = failure.related.iter().map(|related| RelatedLine {
        path: paths[related.log].to_owned(),
        line: related.span.start.line,
        message: one_line(&related.message),
        span: related.span,
    });
    Finding {
        path: paths[failure.log].to_owned(),
        line: failure.span.start.line,
        end_line: failure.span.end.line,
        severity: failure.severity,
        message: one_line(&failure.message),
        card: card.map(|card| card.id.clone()),
        title: card.map(|card| card.title.clone()),
        advice: advice.markdown,
        links: advice.links,
        match_kind: exact.map(|_| MatchKind::Exact).or(similar.map(|_| MatchKind::Possible)),
        earlier: failure.earlier,
        cell: None,
        ranks: failure.ranks.iter().copied().collect(),
        related: related.collect(),
        source: failure.source.map(|Source { frame, .. }| SourceLine {
            path: frame.path,
            line: frame.line,
            code: frame.code,
        }),
        span: failure.span,
        extents: failure.extents,
    }
}

/// Rank numbers with each run as a range: `0–3, 7`.
fn rank_list(ranks: &BTreeSet<u32>) -> String {
    let ranks: Vec<u32> = ranks.iter().copied().collect();
    let runs = ranks.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
        [first, _, .., last] => format!("{first}–{last}"),
        _ => run.iter().map(u32::to_string).collect::<Vec<_>>().join(", "),
    });
    markdown::clipped(&runs.collect::<Vec<_>>().join(", "), 60)
}

fn explanation(failure: &Failure, similar: Option<&Card>) -> String {
    let (title, body) = match (&failure.matched, similar) {
        (Some(matched), _) => (
            heading(&matched.card),
            cards::fill_or_generalise(&matched.card, &matched.values, &failure.facts),
        ),
        (None, Some(card)) => {
            let caveat = "No card knows this exact message. This one is the closest, so check that it fits.";
            let body = paragraphs([
                caveat.to_owned(),
                cards::fill_or_generalise(card, &Values::new(), &failure.facts),
            ]);
            (format!("**Possibly:** {}", heading(card)), body)
        }
        (None, None) => {
            (markdown::code_span(&markdown::clipped(&failure.message, 240)), without_a_card(failure))
        }
    };
    let status = match (failure.earlier, failure.survived) {
        (true, _) => "This is from an earlier run; a later one follows it in the log.",
        (_, true) => "The program seems to have carried on after this.",
        _ => "",
    };
    paragraphs([title, status.to_owned(), body, whereabouts(failure)])
}

fn without_a_card(failure: &Failure) -> String {
    let mut text = "No card covers this error.".to_owned();
    if !failure.ranks.is_empty() && !failure.related.is_empty() {
        text += " It came first: the errors of the other ranks and of the launcher follow from it, so fix \
                 this one and leave the distributed settings alone.";
    }
    text
}

fn whereabouts(failure: &Failure) -> String {
    let ranks = match failure.ranks.len() {
        0 => String::new(),
        1 => format!(" on rank {}", rank_list(&failure.ranks)),
        _ => format!(" on ranks {}", rank_list(&failure.ranks)),
    };
    let Some(Source { frame, certainty }) = &failure.source else {
        return if ranks.is_empty() { ranks } else { format!("**Where:**{ranks}.") };
    };
    let file = frame.path.rsplit(['/', '\\']).next().unwrap_or_default();
    let place = markdown::code_span(&format!("{}:{}", markdown::clipped(file, 60), frame.line));
    let code = markdown::clipped(&frame.code, 90);
    let code = if code.is_empty() { code } else { format!(", at {}", markdown::code_span(&code)) };
    let caveat = match certainty {
        Certainty::RaisedThere => "",
        Certainty::ForwardCall => " This is the forward call that anomaly mode traced it to.",
        Certainty::NoticedThere => " The GPU reports late, so the faulty call may be an earlier one.",
    };
    format!("**Where:** {place}{ranks}{code}.{caveat}")
}

fn heading(card: &Card) -> String {
    format!("**{}**", card.title.split('`').enumerate().map(title_part).collect::<String>())
}

/// A title is plain text, apart from its inline code.
fn title_part((index, part): (usize, &str)) -> String {
    if index % 2 == 1 { markdown::code_span(part) } else { markdown::escape(part) }
}

fn with_threads(text: String, threads: &Threads) -> Advice {
    let room = MAX_ADVICE_CHARACTERS.saturating_sub(text.chars().count());
    Advice { markdown: paragraphs([text, threads.markdown(room)]), links: threads.links() }
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
