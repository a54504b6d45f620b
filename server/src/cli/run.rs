//! `torchmedic run`

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use anyhow::Result;

use super::output::{self, Format};
use crate::workspace::{self, Inspection};

/// As shells report them.
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Look inside the command's Python processes: shapes at a crash, silent mistakes, the first NaN, hangs
    #[arg(long)]
    inspect: bool,
    /// With --inspect, report where each rank stands after this long without progress
    // Half of the ten minutes after which PyTorch ends an NCCL job.
    #[arg(long, value_name = "SECONDS", requires = "inspect", default_value_t = 300)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    hang_after: u32,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(super) fn run(Arguments { inspect, hang_after, command }: Arguments, format: Format) -> Result<ExitCode> {
    let engine = super::load_engine();
    let inspection = inspect.then_some(Inspection { hang_after_seconds: hang_after });
    let finished = match workspace::run_command(&engine, &command[0], &command[1..], inspection) {
        Ok(finished) => finished,
        Err(error) => {
            output::complain(&format!("cannot run {}: {error}", command[0].display()));
            let is_missing = error.kind() == io::ErrorKind::NotFound;
            return Ok(ExitCode::from(if is_missing { NOT_FOUND } else { NOT_EXECUTABLE }));
        }
    };
    finished.complaints.iter().for_each(|complaint| output::complain(complaint));
    let printed = match format {
        Format::Json => output::print_diagnosis(&finished.diagnosis, format),
        Format::Text if finished.is_worth_showing() => output::print_aside(&finished.diagnosis),
        Format::Text => Ok(()),
    };
    // The command's exit status matters more than our findings.
    if let Err(error) = output::forgive_closed_pipe(printed) {
        output::complain(&format!("cannot print the findings: {error}"));
    }
    finished.exit()
}
