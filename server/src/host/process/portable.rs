//! Plain pipes, where there are no pseudo-terminals. The command sees that its output is no terminal.

use std::io::{self, PipeReader};
use std::process::{Child, Command, ExitStatus};

use super::Tap;

pub(super) type Source = PipeReader;

pub(super) fn tap_output(command: &mut Command) -> io::Result<Vec<Tap>> {
    let ((out, out_end), (err, err_end)) = (io::pipe()?, io::pipe()?);
    // Python would otherwise hold back its output, as it does for any pipe.
    command.env("PYTHONUNBUFFERED", "1").stdout(out_end).stderr(err_end);
    Ok(vec![
        Tap { source: out, destination: Box::new(io::stdout()) },
        Tap { source: err, destination: Box::new(io::stderr()) },
    ])
}

/// Reading blocks instead.
pub(super) fn wait_for_output(_source: &Source) -> bool {
    true
}

/// The console sends Ctrl-C to the command itself, so there is nothing to relay.
pub(super) struct Relay;

pub(super) fn relay_signals(_child: &Child, _taps: &[Tap]) -> Option<Relay> {
    None
}

pub(crate) fn shell_report(_status: ExitStatus) -> Option<&'static str> {
    None
}

pub(crate) fn exit_like(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(1))
}
