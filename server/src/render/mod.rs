//! A diagnostic to Markdown, terminal text or JSON, last of all. Does no I/O.

mod advice;
pub(crate) mod editor;
pub(crate) mod examination;
mod finding;
mod links;
mod probe;
mod snippet;
pub(crate) mod terminal;
pub(crate) mod thread;

pub(crate) use advice::{advice, advice_for_specimen, links};
pub(crate) use finding::{Finding, Findings, one_line};
pub(crate) use links::cited_links;

pub(crate) use crate::base::markdown;

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// A title or a note is plain text, apart from its inline code.
fn text_with_code(text: &str) -> String {
    let mut escaped = String::new();
    for (index, part) in text.split('`').enumerate() {
        let is_code = index % 2 == 1;
        escaped += &if is_code { markdown::code_span(part) } else { markdown::escape(part) };
    }
    escaped
}

/// `1 error`, `2 errors`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}
