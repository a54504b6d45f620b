//! `torchmedic import`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::COULD_NOT_WORK;
use super::output::{self, Format};
use super::progress::Progress;
use crate::workspace::threads::{self, Address, ImportEvent, ImportSource};

/// A file of junk would otherwise scroll the result away.
const PROBLEMS_SHOWN: usize = 100;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Threads as JSON or an id,title CSV, gzipped or not; a folder of them; or - for standard input
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The forum that the threads are from [default: https://discuss.pytorch.org]
    #[arg(long, value_name = "URL")]
    forum: Option<String>,
}

pub(super) fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    import(&threads::exports_in(&arguments.paths), arguments.forum.as_deref(), format)
}

pub(super) fn import(source: &ImportSource, forum: Option<&str>, format: Format) -> Result<ExitCode> {
    let address = forum.map_or(Ok(Address::pytorch()), str::parse)?;
    let mut progress = Progress::new();
    let mut problems = Vec::new();
    let mut unshown = 0;
    let report = threads::import(&address, source, &mut |event| match event {
        ImportEvent::Reading { done, total } => progress.show("Reading", done, (total > 0).then_some(total)),
        ImportEvent::Indexing { done, total } => progress.show("Indexing", done, Some(total)),
        ImportEvent::Problem(_) if problems.len() == PROBLEMS_SHOWN => unshown += 1,
        ImportEvent::Problem(problem) => {
            progress.complain(problem);
            problems.push(problem.to_owned());
        }
    })?;
    drop(progress);
    if unshown > 0 {
        output::complain(&format!("and {unshown} more problems"));
    }
    let threads = threads::stored_count();
    match format {
        Format::Json => {
            let mut object = serde_json::to_value(&report)?;
            object["threads"] = json!(threads);
            object["problems"] = json!(problems);
            output::print_json(&object)?;
        }
        Format::Text => output::print(&format!("{report} Threads stored: {threads}."))?,
    }
    Ok(ExitCode::from(if report.unreadable > 0 { COULD_NOT_WORK } else { 0 }))
}
