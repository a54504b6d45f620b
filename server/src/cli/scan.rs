//! `torchmedic scan`

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::output::{self, Format};
use super::progress::Progress;
use crate::workspace::{self, STANDARD_INPUT, Scan};

/// A smaller scan is over before a bar could be read.
const BYTES_WORTH_A_BAR: u64 = 100 << 20;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Logs, folders of logs and notebooks; `-` or nothing reads standard input
    paths: Vec<PathBuf>,
    /// Keep reading as the logs grow, and report each failure as it appears
    #[arg(long, short)]
    follow: bool,
}

pub(super) fn run(Arguments { mut paths, follow }: Arguments, format: Format) -> Result<ExitCode> {
    if paths.is_empty() {
        if io::stdin().is_terminal() {
            bail!("name a log or a folder, or give `-` to paste one");
        }
        paths.push(STANDARD_INPUT.into());
    }
    let engine = super::load_engine();
    if follow {
        return super::follow::run(engine, &paths, format);
    }
    let mut progress = Progress::new();
    let scan = workspace::scan(&engine, &paths, &mut |done, total| {
        if total >= BYTES_WORTH_A_BAR {
            progress.show("Scanning", done, Some(total));
        }
    });
    drop(progress);
    output::forgive_closed_pipe(print(&scan, format))?;
    Ok(output::exit_code(&scan.diagnosis, scan.unread.len()))
}

fn print(Scan { diagnosis, unread }: &Scan, format: Format) -> io::Result<()> {
    unread.iter().for_each(|problem| output::complain(problem));
    if format == Format::Json {
        return output::print_diagnosis(diagnosis, format);
    }
    diagnosis.notices.iter().for_each(|notice| output::complain(notice));
    // "Nothing found" would be untrue of what could not be read.
    if diagnosis.diagnostics.is_empty() && !unread.is_empty() {
        return Ok(());
    }
    output::print(&output::terminal().summarise(&diagnosis.diagnostics))
}
