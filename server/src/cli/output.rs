//! Prints results. Colour goes only to a terminal, and not under `NO_COLOR`.

use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::{COULD_NOT_WORK, FOUND_AN_ERROR};
use crate::base::markdown::{self, clipped, printable};
use crate::cards::Severity;
use crate::render::Finding;
use crate::workspace::engine::Diagnosis;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
const WIDEST_PAGE: usize = 100;
const RELATED_SHOWN: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
}

pub(super) fn print(text: &str) -> io::Result<()> {
    writeln!(anstream::stdout().lock(), "{text}")
}

pub(super) fn print_json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{}", serde_json::to_string(value)?)
}

/// One line on standard error.
pub(super) fn complain(message: &str) {
    // With standard error closed, there is nobody left to tell.
    let _ = writeln!(anstream::stderr().lock(), "{BOLD}torchmedic:{BOLD:#} {}", printable(message));
}

pub(super) fn print_diagnosis(diagnosis: &Diagnosis, format: Format) -> io::Result<()> {
    diagnosis.notices.iter().for_each(|notice| complain(notice));
    match format {
        Format::Json => print_json(diagnosis),
        Format::Text => print(&describe_all(&diagnosis.findings)),
    }
}

/// On standard error, which leaves standard output to the command that was run.
pub(super) fn print_aside(diagnosis: &Diagnosis) -> io::Result<()> {
    diagnosis.notices.iter().for_each(|notice| complain(notice));
    let rule = "─".repeat(width() - "── torchmedic ".chars().count());
    writeln!(
        anstream::stderr().lock(),
        "\n{DIM}── torchmedic {rule}{DIM:#}\n{}",
        describe_all(&diagnosis.findings)
    )
}

/// `unread` counts the inputs that could not be read.
pub(super) fn exit_code(findings: &[Finding], unread: usize) -> ExitCode {
    let has_an_error = findings.iter().any(|finding| finding.severity == Severity::Error);
    ExitCode::from(if unread > 0 {
        COULD_NOT_WORK
    } else if has_an_error {
        FOUND_AN_ERROR
    } else {
        0
    })
}

/// Markdown as the terminal shows it, indented.
pub(super) fn page(advice: &str) -> String {
    let text = markdown::to_terminal(advice, width() - 2);
    text.lines()
        .map(|line| if line.is_empty() { String::new() } else { format!("  {line}") })
        .collect::<Vec<_>>()
        .join("\n")
}

/// The finding with its card.
pub(super) fn describe(finding: &Finding) -> String {
    let mut text = format!("{}\n\n{}\n", headline(finding), page(&finding.advice));
    if !finding.related.is_empty() {
        text += &format!("\n  {DIM}Folded into it:{DIM:#}\n");
    }
    for related in finding.related.iter().take(RELATED_SHOWN) {
        let place =
            if related.path == finding.path { "line ".to_owned() } else { format!("{}:", related.path) };
        let line = printable(&format!("{place}{}: {}", related.line.0, related.message));
        text += &format!("  {DIM}- {}{DIM:#}\n", clipped(&line, width() - 4));
    }
    if let Some(more) = finding.related.len().checked_sub(RELATED_SHOWN).filter(|&more| more > 0) {
        text += &format!("  {DIM}- and {more} more{DIM:#}\n");
    }
    text
}

/// Errors get their cards. Beside an error the rest get a line each, so that the cause stays on the screen.
fn describe_all(findings: &[Finding]) -> String {
    let Some(worst) = findings.iter().map(|finding| finding.severity).min() else {
        return "Nothing found.".to_owned();
    };
    let mut parts = Vec::new();
    let mut explained: Vec<&str> = Vec::new();
    for finding in findings {
        let is_explained = finding.severity == worst && !explained.contains(&finding.advice.as_str());
        if is_explained {
            explained.push(&finding.advice);
        }
        parts.push(if is_explained { describe(finding) } else { headline(finding) + "\n" });
    }
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let counts = [Severity::Error, Severity::Warning, Severity::Hint]
        .into_iter()
        .filter(|&severity| count(severity) > 0);
    let counts = counts.map(|severity| {
        format!("{} {}{}", count(severity), name(severity), if count(severity) == 1 { "" } else { "s" })
    });
    let pointer =
        if explained.len() < findings.len() { " `torchmedic explain ID` shows any card." } else { "" };
    parts.push(format!("{}.{pointer}", counts.collect::<Vec<_>>().join(", ")));
    parts.join("\n")
}

fn headline(finding: &Finding) -> String {
    let colour = match finding.severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Hint => AnsiColor::Green,
    };
    let colour = colour.on_default().bold();
    let label = if finding.earlier { "earlier" } else { name(finding.severity) };
    let card = finding.card.as_ref().map(|id| format!("[{id}]")).unwrap_or_default();
    let cell = finding.cell.map(|cell| format!(":cell {cell}")).unwrap_or_default();
    let message = clipped(&finding.message, 3 * WIDEST_PAGE);
    let mut text = format!("{colour}{label}{card}{colour:#}{BOLD}: {message}{BOLD:#}");
    text += &format!("\n  {DIM}-->{DIM:#} {}{cell}:{}", printable(&finding.path), finding.line.0);
    if let Some(source) = &finding.source {
        text += &format!("\n  {DIM}-->{DIM:#} {}:{}", printable(&source.path), source.line);
    }
    text
}

fn name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Hint => "hint",
    }
}

fn width() -> usize {
    terminal_size::terminal_size()
        .map_or(WIDEST_PAGE, |(width, _)| usize::from(width.0).clamp(40, WIDEST_PAGE))
}
