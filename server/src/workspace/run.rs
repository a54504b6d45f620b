//! Runs a command, and diagnoses what it printed and how it ended.

use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitStatus};

use super::diagnostic::{Diagnosis, Diagnostic, State};
use super::engine::{Engine, NamedLog, RunContext};
use crate::cards::Severity;
use crate::host::process::{self, Probe};
use crate::host::settings;

/// What `--inspect` asks for.
#[derive(Clone, Copy)]
pub(crate) struct Inspection {
    pub(crate) hang_after_seconds: u32,
}

pub(crate) struct FinishedRun {
    pub(crate) diagnosis: Diagnosis,
    /// What went wrong on our side, one line each.
    pub(crate) complaints: Vec<String>,
    status: ExitStatus,
    has_lost_output: bool,
}

/// Fails only if the command cannot be started.
pub(crate) fn run_command(
    engine: &Engine,
    program: &OsString,
    arguments: &[OsString],
    inspection: Option<Inspection>,
) -> io::Result<FinishedRun> {
    let mut command = Command::new(program);
    command.args(arguments);
    let mut complaints = Vec::new();
    let mut probe = None;
    if let Some(Inspection { hang_after_seconds }) = inspection {
        match Probe::attach(&mut command, &settings::data_folder(), hang_after_seconds) {
            Ok(attached) => probe = Some(attached),
            Err(error) => complaints.push(format!("nothing was inspected: cannot unpack the probe: {error}")),
        }
    }

    let mut reader = engine.reader();
    let ending = process::run_observed(command, |lines| reader.feed(lines))?;
    if probe.is_some_and(|probe| !probe.has_started()) {
        complaints.push(
            "nothing was inspected: no Python 3.9 or later imported torch with the probe on its PYTHONPATH \
             (a script that sets PYTHONPATH must keep the old value; a container needs torchmedic inside it)"
                .to_owned(),
        );
    }
    if let Some(error) = &ending.write_error {
        complaints.push(format!("some of the command's output was lost: {error}"));
    }

    let last_words = process::shell_report(ending.status);
    reader.feed(format!("\n{}", last_words.as_deref().unwrap_or_default()).as_bytes());
    let mut log = reader.finish();
    if last_words.is_some() {
        log.attribute_last_event_to_pytorch();
    }
    let run = RunContext { program: Some(program.clone()), ..RunContext::live(std::env::current_dir().ok()) };
    let diagnosis =
        engine.diagnose(&[NamedLog { name: "output", log: &log, run: &run }], &engine.local_sources());
    let has_lost_output = ending.write_error.is_some();
    Ok(FinishedRun { diagnosis, complaints, status: ending.status, has_lost_output })
}

impl FinishedRun {
    /// After a failure anything may help. After a success, hints and what has been mended do not.
    pub(crate) fn is_worth_showing(&self) -> bool {
        let matters = |diagnostic: &Diagnostic| {
            !self.status.success()
                || (diagnostic.severity != Severity::Hint && diagnostic.state != State::Earlier)
        };
        self.diagnosis.diagnostics.iter().any(matters)
    }

    /// Ends this process as the command ended. Writing its output itself, it would have seen the error.
    pub(crate) fn exit(&self) -> ! {
        if self.status.success() && self.has_lost_output {
            std::process::exit(1);
        }
        process::exit_like(self.status)
    }
}
