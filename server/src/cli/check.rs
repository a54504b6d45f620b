//! `torchmedic check`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::output::{self, Format};
use crate::workspace::{self, CheckAction, CheckOutcome};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Python files, notebooks and folders; `-` reads standard input
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// Apply the fixes that are safe, then report what is left
    #[arg(long)]
    fix: bool,
    /// Show what --fix would change, and change nothing
    #[arg(long)]
    diff: bool,
}

pub(super) fn run(Arguments { paths, fix, diff }: Arguments, format: Format) -> Result<ExitCode> {
    let action = match (diff, fix) {
        (true, _) => CheckAction::Diff,
        (false, true) => CheckAction::Fix,
        (false, false) => CheckAction::Report,
    };
    let outcome = workspace::check(&super::load_engine(), &paths, action)?;
    for error in &outcome.errors {
        output::complain(&format!("{error:#}"));
    }
    let printed = if diff { print_diffs(&outcome, format) } else { print_findings(&outcome, format, action) };
    output::forgive_closed_pipe(printed)?;
    Ok(output::exit_code(&outcome.diagnosis, outcome.errors.len()))
}

fn print_findings(outcome: &CheckOutcome, format: Format, action: CheckAction) -> io::Result<()> {
    if format == Format::Json || outcome.errors.is_empty() || !outcome.diagnosis.diagnostics.is_empty() {
        output::print_diagnosis(&outcome.diagnosis, format)?;
    }
    if format == Format::Text && action == CheckAction::Report && outcome.fixable > 0 {
        output::print(&format!("`--fix` can correct {}. `--diff` shows how.", outcome.fixable))?;
    }
    Ok(())
}

fn print_diffs(outcome: &CheckOutcome, format: Format) -> io::Result<()> {
    outcome.diagnosis.notices.iter().for_each(|notice| output::complain(notice));
    if format == Format::Json {
        return output::print_json(&serde_json::json!({ "diffs": outcome.diffs }));
    }
    if outcome.diffs.is_empty() {
        output::complain("--fix would change nothing");
    }
    // Byte for byte, so that `patch` can apply it.
    outcome.diffs.iter().try_for_each(|file| io::stdout().write_all(file.diff.as_bytes()))
}
