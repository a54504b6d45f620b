//! `torchmedic doctor`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::output::{self, Format};
use crate::render::examination::Report;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A virtual or conda environment's folder; by default the active one, else the project's
    environment: Option<PathBuf>,
}

pub(super) fn run(Arguments { environment }: Arguments, format: Format) -> Result<ExitCode> {
    let project = std::env::current_dir().ok();
    let examination = super::load_engine().examine(environment.as_deref(), project.as_deref())?;
    output::forgive_closed_pipe(match format {
        Format::Json => output::print_json(&Report::new(&examination)),
        Format::Text => output::print(&output::terminal().describe_examination(&examination)),
    })?;
    Ok(output::exit_code(&examination.diagnosis, 0))
}
