//! The Markdown that the user reads, in a hover, a terminal or JSON alike.

use std::collections::BTreeSet;

use super::finding::Link;
use super::links::Threads;
use super::{paragraphs, probe, text_with_code};
use crate::base::facts::{Facts, Origin};
use crate::base::markdown;
use crate::cards::{self, Card};
use crate::log::Frame;
use crate::triage::{Certainty, Source};
use crate::workspace::{Diagnostic, Explanation, MatchKind, Specimen, State, file_name};

/// About one screen.
const MAX_ADVICE_CHARACTERS: usize = 2450;
const OTHER_STOPS_SHOWN: usize = 3;
const MAX_GIST_CHARACTERS: usize = 200;

pub(crate) struct Advice {
    pub(crate) markdown: String,
    pub(crate) links: Vec<Link>,
}

pub(crate) fn advice(diagnostic: &Diagnostic) -> Advice {
    advice_ending_in(whereabouts(diagnostic), diagnostic)
}

/// For a reader who is already looking at the line.
pub(super) fn advice_on_source_line(diagnostic: &Diagnostic) -> Advice {
    let ranks = ranks(diagnostic).map(|ranks| format!("Raised here on {ranks}.")).unwrap_or_default();
    let caveat = diagnostic.source.as_ref().map_or("", |source| caveat(source.certainty));
    advice_ending_in(format!("{ranks}{caveat}{}", other_stops(diagnostic)).trim().to_owned(), diagnostic)
}

pub(crate) fn advice_for_specimen(Specimen { card, values, threads, .. }: &Specimen) -> Advice {
    let text = paragraphs([heading(card), cards::fill_or_generalise(card, values, &Facts::default())]);
    with_threads(text, &Threads::new(Some(card), threads, &card.title, &Facts::default()))
}

/// Best first.
pub(crate) fn links(diagnostic: &Diagnostic) -> Vec<Link> {
    threads(diagnostic).links()
}

/// The first sentence of the fix in plain text, with the line of code that it introduces.
pub(super) fn gist(diagnostic: &Diagnostic) -> Option<String> {
    let Explanation { card, values, kind: MatchKind::Exact } = diagnostic.explanation.as_ref()? else {
        return None;
    };
    let body = cards::fill_or_generalise(card, values, &diagnostic.facts);
    let (_, fix) = body.split_once("**Fix:**")?;
    let (paragraph, rest) = fix.split_once("\n\n").unwrap_or((fix, ""));
    let paragraph = markdown::printable(&markdown::to_plain_text(paragraph.trim()));
    let mut gist = first_sentence(&paragraph).to_owned();
    if let [fence, code, "```"] = rest.lines().take(3).collect::<Vec<_>>()[..]
        && fence.starts_with("```")
    {
        gist = format!("{}: {}", gist.trim_end_matches(['.', ':']), markdown::printable(code.trim()));
    } else if gist.ends_with(':') {
        gist = format!("{}.", gist.trim_end_matches(':'));
    }
    Some(markdown::clipped(&gist, MAX_GIST_CHARACTERS))
}

fn first_sentence(text: &str) -> &str {
    let is_outside_code = |end: &usize| text[..*end].matches('`').count().is_multiple_of(2);
    let end = text.match_indices(". ").map(|(at, _)| at + 1).find(is_outside_code);
    &text[..end.unwrap_or(text.len())]
}

fn advice_ending_in(ending: String, diagnostic: &Diagnostic) -> Advice {
    let (title, body) = title_and_body(diagnostic);
    let layer = layer(diagnostic).unwrap_or_default();
    let seen_by_the_probe = probe::paragraph(&diagnostic.facts);
    let text = paragraphs([title, status(diagnostic), body, layer, seen_by_the_probe, ending]);
    with_threads(text, &threads(diagnostic))
}

fn threads(diagnostic: &Diagnostic) -> Threads<'_> {
    let words = match diagnostic.card() {
        // A pitfall's message quotes the user's code, which no thread would match.
        Some(card) if diagnostic.is_a_pitfall() => &card.title,
        _ => &diagnostic.message,
    };
    Threads::new(diagnostic.card(), &diagnostic.threads, words, &diagnostic.facts)
}

fn title_and_body(diagnostic: &Diagnostic) -> (String, String) {
    let Some(Explanation { card, values, kind }) = &diagnostic.explanation else {
        return (
            markdown::code_span(&markdown::clipped(&diagnostic.message, 240)),
            without_a_card(diagnostic),
        );
    };
    let body = cards::fill_or_generalise(card, values, &diagnostic.facts);
    match kind {
        MatchKind::Exact => (heading(card), body),
        MatchKind::Possible => {
            let caveat = "No card knows this exact message. This one is the closest, so check that it fits.";
            (format!("**Possibly:** {}", heading(card)), paragraphs([caveat.to_owned(), body]))
        }
    }
}

fn status(diagnostic: &Diagnostic) -> String {
    match &diagnostic.state {
        State::Earlier => "This is from an earlier run; a later one follows it.".to_owned(),
        State::Changed(file) => {
            let name = markdown::code_span(&markdown::clipped(file_name(&file.name()), 60));
            format!("{name} has changed since this run, so this may be mended already.")
        }
        State::Replayed => "This is saved output that was printed again, not a new run.".to_owned(),
        State::Current if diagnostic.survived => {
            "The program seems to have carried on after this.".to_owned()
        }
        State::Current => String::new(),
    }
}

/// The layer at fault, where the source leaves no doubt.
fn layer(diagnostic: &Diagnostic) -> Option<String> {
    let fact = |name| {
        let text = diagnostic.facts.get(Origin::Source, name)?.as_str()?;
        Some(markdown::code_span(&markdown::clipped(text, 60)))
    };
    Some(format!("In your source, the layer is {}, made at {}.", fact("layer")?, fact("made_at")?))
}

fn without_a_card(diagnostic: &Diagnostic) -> String {
    let mut text = "No card covers this error.".to_owned();
    if !diagnostic.ranks.is_empty() && !diagnostic.related.is_empty() {
        text += " It came first: the errors of the other ranks and of the launcher follow from it, so fix \
                 this one and leave the distributed settings alone.";
    }
    text
}

fn whereabouts(diagnostic: &Diagnostic) -> String {
    let on_ranks = ranks(diagnostic).map(|ranks| format!(" on {ranks}")).unwrap_or_default();
    let Some(Source { frame, certainty, .. }) = &diagnostic.source else {
        return if on_ranks.is_empty() { on_ranks } else { format!("**Where:**{on_ranks}.") };
    };
    let code = markdown::clipped(&frame.code, 90);
    let at_code = if code.is_empty() { code } else { format!(", at {}", markdown::code_span(&code)) };
    format!(
        "**Where:** {}{on_ranks}{at_code}.{}{}",
        place(frame),
        caveat(*certainty),
        other_stops(diagnostic)
    )
}

fn caveat(certainty: Certainty) -> &'static str {
    match certainty {
        Certainty::RaisedThere => "",
        Certainty::ForwardCall => " This is the forward call that anomaly mode traced it to.",
        Certainty::NoticedThere => " The GPU reports late, so the faulty call may be an earlier one.",
    }
}

fn ranks(diagnostic: &Diagnostic) -> Option<String> {
    let ranks = diagnostic.stops.first().map_or(&diagnostic.ranks, |stop| &stop.ranks);
    (!ranks.is_empty()).then(|| rank_list(ranks))
}

/// The ranks that were at another line.
fn other_stops(diagnostic: &Diagnostic) -> String {
    let others = diagnostic.stops.iter().skip(1).take(OTHER_STOPS_SHOWN);
    let places: Vec<String> =
        others.map(|stop| format!("{} at {}", rank_list(&stop.ranks), place(&stop.frame))).collect();
    if places.is_empty() { String::new() } else { format!(" Stopped elsewhere: {}.", places.join("; ")) }
}

fn place(frame: &Frame) -> String {
    markdown::code_span(&format!("{}:{}", markdown::clipped(file_name(&frame.path), 60), frame.line))
}

/// With each stretch as a range: `ranks 0–3, 7`.
fn rank_list(ranks: &BTreeSet<u32>) -> String {
    let numbers: Vec<u32> = ranks.iter().copied().collect();
    let mut parts = Vec::new();
    for stretch in numbers.chunk_by(|one, next| one + 1 == *next) {
        match stretch {
            [first, _, .., last] => parts.push(format!("{first}–{last}")),
            _ => parts.extend(stretch.iter().map(u32::to_string)),
        }
    }
    let noun = if ranks.len() == 1 { "rank" } else { "ranks" };
    format!("{noun} {}", markdown::clipped(&parts.join(", "), 60))
}

fn heading(card: &Card) -> String {
    format!("**{}**", text_with_code(&card.title))
}

fn with_threads(text: String, threads: &Threads) -> Advice {
    let room = MAX_ADVICE_CHARACTERS.saturating_sub(text.chars().count());
    Advice { markdown: paragraphs([text, threads.markdown(room)]), links: threads.links() }
}
