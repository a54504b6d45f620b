//! Diagnostics as a terminal shows them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};

use super::advice::advice;
use super::counted;
use super::examination::summary;
use super::snippet::snippet;
use crate::base::markdown::{self, clipped, printable};
use crate::cards::Severity;
use crate::workspace::{Diagnostic, Examination, Site, State, file_name};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
const RELATED_SHOWN: usize = 4;
const MAX_HEADLINE_CHARACTERS: usize = 300;
const EXPLAIN_HINT: &str = " `torchmedic explain ID` shows any card.";

pub(crate) struct Terminal {
    pub(crate) width: usize,
    /// Paths below this folder are shown relative to it.
    pub(crate) folder: PathBuf,
}

/// The diagnostics of one problem, across logs.
struct Problem<'a> {
    latest: &'a Diagnostic,
    logs: HashSet<&'a str>,
}

impl Terminal {
    /// Markdown, wrapped and indented.
    pub(crate) fn page(&self, advice: &str) -> String {
        let text = markdown::to_terminal(advice, self.width - 2);
        let indented = |line: &str| if line.is_empty() { String::new() } else { format!("  {line}") };
        text.lines().map(indented).collect::<Vec<_>>().join("\n")
    }

    /// The diagnostic with its source line and its card.
    pub(crate) fn describe(&self, diagnostic: &Diagnostic) -> String {
        let mut text = headline(diagnostic);
        match &diagnostic.site {
            Some(site) => {
                text += "\n";
                text += &snippet(site, &self.name_of(site), diagnostic.severity, self.width);
            }
            None => text += &self.pointer_to_source(diagnostic),
        }
        text += &format!("\n\n{}\n", self.page(&advice(diagnostic).markdown));
        text + &self.related(diagnostic)
    }

    /// The worst get their cards and the rest a headline each, so that the cause stays on the screen.
    pub(crate) fn describe_all(&self, diagnostics: &[Diagnostic]) -> String {
        let Some(worst) = diagnostics.iter().map(|diagnostic| diagnostic.severity).min() else {
            return "Nothing found.".to_owned();
        };
        let mut parts = Vec::new();
        let mut explained = HashSet::new();
        for diagnostic in diagnostics {
            if diagnostic.severity == worst && explained.insert(advice(diagnostic).markdown) {
                parts.push(self.describe(diagnostic));
            } else {
                parts.push(format!("{}{}\n", headline(diagnostic), self.pointer_to_source(diagnostic)));
            }
        }
        let hint = if explained.len() < diagnostics.len() { EXPLAIN_HINT } else { "" };
        parts.push(format!("{}.{hint}", tally(diagnostics.iter())));
        parts.join("\n")
    }

    /// The summary, then every card, since each has a command of its own.
    pub(crate) fn describe_examination(&self, examination: &Examination) -> String {
        let diagnostics = &examination.diagnosis.diagnostics;
        let mut parts = vec![format!("{}\n", summary(&examination.facts))];
        for diagnostic in diagnostics {
            parts.push(format!(
                "{}\n{}\n",
                labelled_card(diagnostic),
                self.page(&advice(diagnostic).markdown)
            ));
        }
        parts.push(match diagnostics[..] {
            [] => "Nothing found.".to_owned(),
            _ => format!("{}.", tally(diagnostics.iter())),
        });
        parts.join("\n")
    }

    /// For many runs: each card once, then a row for each problem.
    pub(crate) fn summarise(&self, diagnostics: &[Diagnostic]) -> String {
        let logs: HashSet<&str> =
            diagnostics.iter().map(|diagnostic| diagnostic.place.name.as_str()).collect();
        if logs.len() < 2 {
            return self.describe_all(diagnostics);
        }
        let problems = problems(diagnostics);
        let worst = problems[0].latest.severity;
        let mut parts = Vec::new();
        let mut explained = HashSet::new();
        for Problem { latest, .. } in &problems {
            let topic = latest.card().map_or(&latest.message, |card| &card.id);
            if latest.severity == worst && explained.insert(topic) {
                parts.push(self.describe(latest));
            }
        }
        parts.extend(problems.iter().map(row));
        let tally = tally(problems.iter().map(|problem| problem.latest));
        let hint = if explained.len() < problems.len() { EXPLAIN_HINT } else { "" };
        parts.push(format!("\n{tally} in {}.{hint}", counted(logs.len(), "log")));
        parts.join("\n")
    }

    fn pointer_to_source(&self, diagnostic: &Diagnostic) -> String {
        match (&diagnostic.source, &diagnostic.site) {
            (None, _) => String::new(),
            (Some(_), Some(site)) => pointer(&format!("{}:{}", self.name_of(site), site.line + 1)),
            (Some(source), None) => pointer(&format!("{}:{}", source.frame.path, source.frame.line)),
        }
    }

    fn related(&self, diagnostic: &Diagnostic) -> String {
        if diagnostic.related.is_empty() {
            return String::new();
        }
        let heading = if diagnostic.is_a_pitfall() { "See also" } else { "Folded into it" };
        let mut text = format!("\n  {DIM}{heading}:{DIM:#}\n");
        for related in diagnostic.related.iter().take(RELATED_SHOWN) {
            let is_here = related.name == diagnostic.place.name;
            let file = if is_here { "line ".to_owned() } else { format!("{}:", related.name) };
            let line = printable(&format!("{file}{}: {}", related.span.start.line.0, related.message));
            text += &format!("  {DIM}- {}{DIM:#}\n", clipped(&line, self.width - 4));
        }
        if diagnostic.related.len() > RELATED_SHOWN {
            text += &format!("  {DIM}- and {} more{DIM:#}\n", diagnostic.related.len() - RELATED_SHOWN);
        }
        text
    }

    fn name_of(&self, site: &Site) -> String {
        let name = site.file.name();
        let relative = Path::new(&name).strip_prefix(&self.folder).unwrap_or(Path::new(&name));
        printable(&relative.to_string_lossy())
    }
}

/// Worst first, then the most frequent.
fn problems(diagnostics: &[Diagnostic]) -> Vec<Problem<'_>> {
    let mut problems: Vec<Problem> = Vec::new();
    let mut indices = HashMap::new();
    for diagnostic in diagnostics {
        let index = *indices.entry(diagnostic.likeness()).or_insert(problems.len());
        if index == problems.len() {
            problems.push(Problem { latest: diagnostic, logs: HashSet::new() });
        }
        let problem = &mut problems[index];
        problem.logs.insert(&diagnostic.place.name);
        let urgency = |diagnostic: &Diagnostic| (Reverse(diagnostic.severity), diagnostic.place.written);
        if urgency(diagnostic) >= urgency(problem.latest) {
            problem.latest = diagnostic;
        }
    }
    problems.sort_by_key(|problem| (problem.latest.severity, Reverse(problem.logs.len())));
    problems
}

fn row(Problem { latest, logs }: &Problem) -> String {
    let what = latest.card().map_or_else(|| clipped(&printable(&latest.message), 60), |card| card.id.clone());
    let frame = latest.source.as_ref().map(|source| &source.frame);
    let at = frame.map(|frame| format!(" at {}:{}", printable(file_name(&frame.path)), frame.line));
    let style = style(latest.severity);
    format!(
        "{style}{:7}{style:#} {:>8}  {BOLD}{what}{BOLD:#}{}  {DIM}latest:{DIM:#} {}",
        label(latest),
        counted(logs.len(), "log"),
        at.unwrap_or_default(),
        printable(&place(latest)),
    )
}

/// `2 errors, 1 hint`
fn tally<'a>(diagnostics: impl Iterator<Item = &'a Diagnostic> + Clone) -> String {
    let mut counts = Vec::new();
    for severity in [Severity::Error, Severity::Warning, Severity::Hint] {
        let count = diagnostics.clone().filter(|diagnostic| diagnostic.severity == severity).count();
        if count > 0 {
            counts.push(counted(count, severity_name(severity)));
        }
    }
    counts.join(", ")
}

fn headline(diagnostic: &Diagnostic) -> String {
    let message = clipped(&printable(&diagnostic.message), MAX_HEADLINE_CHARACTERS);
    let first_line = format!("{}{BOLD}: {message}{BOLD:#}", labelled_card(diagnostic));
    first_line + &pointer(&place(diagnostic))
}

/// `error[cuda-out-of-memory]`
fn labelled_card(diagnostic: &Diagnostic) -> String {
    let style = style(diagnostic.severity);
    let card = diagnostic.card().map(|card| format!("[{}]", card.id)).unwrap_or_default();
    format!("{style}{}{card}{style:#}", label(diagnostic))
}

fn place(Diagnostic { place, .. }: &Diagnostic) -> String {
    let cell = place.cell.map(|cell| format!(":cell {cell}")).unwrap_or_default();
    format!("{}{cell}:{}", place.name, place.span.start.line.0)
}

fn pointer(place: &str) -> String {
    format!("\n  {DIM}-->{DIM:#} {}", printable(place))
}

fn label(diagnostic: &Diagnostic) -> &'static str {
    if diagnostic.state == State::Earlier { "earlier" } else { severity_name(diagnostic.severity) }
}

fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Hint => "hint",
    }
}

fn style(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Hint => AnsiColor::Green,
    };
    colour.on_default().bold()
}
