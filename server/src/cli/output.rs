//! Prints results. Colour goes only to a terminal, and not under `NO_COLOR`.

use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;

use super::{COULD_NOT_WORK, FOUND_AN_ERROR};
use crate::render::Findings;
use crate::render::markdown::printable;
use crate::render::terminal::Terminal;
pub(super) use crate::render::terminal::{BOLD, DIM};
use crate::workspace::Diagnosis;

const NARROWEST_PAGE: usize = 40;
const WIDEST_PAGE: usize = 100;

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
        Format::Json => print_json(&Findings::new(diagnosis)),
        Format::Text => print(&terminal().describe_all(&diagnosis.diagnostics)),
    }
}

/// On standard error, which leaves standard output to the command that was run.
pub(super) fn print_aside(diagnosis: &Diagnosis) -> io::Result<()> {
    diagnosis.notices.iter().for_each(|notice| complain(notice));
    let terminal = terminal();
    let rule = "─".repeat(terminal.width - "── torchmedic ".chars().count());
    let cards = terminal.describe_all(&diagnosis.diagnostics);
    writeln!(anstream::stderr().lock(), "\n{DIM}── torchmedic {rule}{DIM:#}\n{cards}")
}

/// A reader that left early, such as `head`, does not change the verdict.
pub(super) fn forgive_closed_pipe(printed: io::Result<()>) -> io::Result<()> {
    match printed {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// `unread` counts the inputs that could not be read.
pub(super) fn exit_code(diagnosis: &Diagnosis, unread: usize) -> ExitCode {
    if unread > 0 {
        ExitCode::from(COULD_NOT_WORK)
    } else if diagnosis.has_an_error() {
        ExitCode::from(FOUND_AN_ERROR)
    } else {
        ExitCode::SUCCESS
    }
}

/// Markdown as the terminal shows it, indented.
pub(super) fn page(advice: &str) -> String {
    terminal().page(advice)
}

pub(super) fn terminal() -> Terminal {
    let columns = terminal_size::terminal_size().map_or(WIDEST_PAGE, |(width, _)| usize::from(width.0));
    Terminal {
        width: columns.clamp(NARROWEST_PAGE, WIDEST_PAGE),
        folder: std::env::current_dir().unwrap_or_default(),
    }
}
