//! A finding is a diagnostic as other programs get it. Its JSON form is public: fields are only ever added.

use serde::Serialize;

use super::advice::advice;
use crate::base::markdown;
use crate::base::position::LineNumber;
use crate::cards::Severity;
use crate::workspace::{Diagnosis, Diagnostic, MatchKind, Site, State};

const MAX_MESSAGE_CHARACTERS: usize = 1000;

#[derive(Serialize)]
pub(crate) struct Findings<'a> {
    findings: Vec<Finding>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notices: &'a [String],
}

#[derive(Serialize)]
pub(crate) struct Finding {
    path: String,
    line: LineNumber,
    end_line: LineNumber,
    severity: Severity,
    message: String,
    card: Option<String>,
    title: Option<String>,
    advice: String,
    links: Vec<Link>,
    source: Option<SourceLine>,
    site: Option<SourceLine>,
    #[serde(rename = "match")]
    match_kind: Option<MatchKind>,
    earlier: bool,
    state: &'static str,
    cell: Option<usize>,
    ranks: Vec<u32>,
    related: Vec<RelatedLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Link {
    pub(crate) url: String,
    pub(crate) solved: Option<bool>,
}

#[derive(Serialize)]
struct SourceLine {
    path: String,
    line: u32,
}

#[derive(Serialize)]
struct RelatedLine {
    path: String,
    line: LineNumber,
    message: String,
}

impl<'a> Findings<'a> {
    pub(crate) fn new(diagnosis: &'a Diagnosis) -> Self {
        Self {
            findings: diagnosis.diagnostics.iter().map(Finding::new).collect(),
            notices: &diagnosis.notices,
        }
    }
}

impl Finding {
    pub(crate) fn new(diagnostic: &Diagnostic) -> Self {
        let advice = advice(diagnostic);
        let frame = diagnostic.source.as_ref().map(|source| &source.frame);
        let related = diagnostic.related.iter().map(|related| RelatedLine {
            path: related.name.clone(),
            line: related.span.start.line,
            message: one_line(&related.message),
        });
        Self {
            path: diagnostic.place.name.clone(),
            line: diagnostic.place.span.start.line,
            end_line: diagnostic.place.span.end.line,
            severity: diagnostic.severity,
            message: one_line(&diagnostic.message),
            card: diagnostic.card().map(|card| card.id.clone()),
            title: diagnostic.card().map(|card| card.title.clone()),
            advice: advice.markdown,
            links: advice.links,
            source: frame.map(|frame| SourceLine { path: frame.path.clone(), line: frame.line }),
            site: diagnostic.site.as_ref().and_then(site_line),
            match_kind: diagnostic.explanation.as_ref().map(|explanation| explanation.kind),
            earlier: diagnostic.state == State::Earlier,
            state: state_name(&diagnostic.state),
            cell: diagnostic.place.cell,
            ranks: diagnostic.ranks.iter().copied().collect(),
            related: related.collect(),
        }
    }
}

/// A message as it is shown anywhere.
pub(crate) fn one_line(message: &str) -> String {
    markdown::clipped(&markdown::printable(message), MAX_MESSAGE_CHARACTERS)
}

fn site_line(site: &Site) -> Option<SourceLine> {
    Some(SourceLine { path: site.file.path()?.display().to_string(), line: site.line as u32 + 1 })
}

fn state_name(state: &State) -> &'static str {
    match state {
        State::Current => "current",
        State::Earlier => "earlier",
        State::Changed(_) => "changed",
        State::Replayed => "replayed",
    }
}
