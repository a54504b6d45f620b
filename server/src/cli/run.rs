//! `torchmedic run`

use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitCode};

use anyhow::Result;

use super::output::{self, Format};
use crate::host::process;
use crate::workspace::{NamedLog, RunContext};

/// As shells report them.
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(super) fn run(Arguments { command }: Arguments, format: Format) -> Result<ExitCode> {
    let engine = super::load_engine();
    let mut program = Command::new(&command[0]);
    program.args(&command[1..]);
    let mut reader = engine.reader();
    let status = match process::run_observed(program, |lines| reader.feed(lines)) {
        Ok(status) => status,
        Err(error) => {
            output::complain(&format!("cannot run {}: {error}", command[0].display()));
            return Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound {
                NOT_FOUND
            } else {
                NOT_EXECUTABLE
            }));
        }
    };
    let last_words = process::shell_report(status);
    reader.feed(format!("\n{}", last_words.unwrap_or_default()).as_bytes());
    let mut log = reader.finish();
    if last_words.is_some() {
        log.attribute_last_event_to_pytorch();
    }
    let run =
        RunContext { program: Some(command[0].clone()), ..RunContext::live(std::env::current_dir().ok()) };
    let diagnosis =
        engine.diagnose(&[NamedLog { name: "output", log: &log, run: &run }], &engine.local_sources());
    let has_an_error = diagnosis.has_an_error();
    // The command's exit status matters more than a card that nobody is left to read.
    let _ = match format {
        Format::Json => output::print_diagnosis(&diagnosis, format),
        Format::Text if has_an_error || !(status.success() || diagnosis.diagnostics.is_empty()) => {
            output::print_aside(&diagnosis)
        }
        Format::Text => Ok(()),
    };
    process::exit_like(status)
}
