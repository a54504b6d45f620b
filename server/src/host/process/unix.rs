//! Pseudo-terminals, pipes and exit statuses on Unix.
//!
//! The command keeps our standard input and our process group, so typing, Ctrl-C and Ctrl-Z reach it as
//! they always do. Only its output is diverted, and to a pseudo-terminal if it was going to a terminal.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};
use signal_hook::consts::*;

use super::signals;

pub(super) type Tap = super::Tap<File, Destination>;

/// Waits for room even if whoever made the pipe or terminal set it not to block.
pub(super) struct Destination(File);

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.0.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    poll(&mut [PollFd::new(&self.0, PollFlags::OUT)], None)?;
                }
                written => return written,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn tap_output(command: &mut Command) -> io::Result<Vec<Tap>> {
    let (out, err) = (io::stdout(), io::stderr());
    let identity = |stream: BorrowedFd| rustix::fs::fstat(stream).map(|file| (file.st_dev, file.st_ino));
    let (out_tap, out_end) = tap(out.as_fd())?;
    // Streams that share a destination share a tap, which keeps their order.
    if identity(out.as_fd())? == identity(err.as_fd())? {
        command.stdout(out_end.try_clone()?).stderr(out_end);
        return Ok(vec![out_tap]);
    }
    let (err_tap, err_end) = tap(err.as_fd())?;
    command.stdout(out_end).stderr(err_end);
    Ok(vec![out_tap, err_tap])
}

fn tap(destination: BorrowedFd) -> io::Result<(Tap, OwnedFd)> {
    let (source, end) = if destination.is_terminal() {
        open_terminal_like(destination)?
    } else {
        io::pipe().map(|(source, end)| (source.into(), end.into()))?
    };
    let destination = Destination(File::from(destination.try_clone_to_owned()?));
    Ok((Tap { source: source.into(), destination }, end))
}

fn open_terminal_like(real: BorrowedFd) -> io::Result<(OwnedFd, OwnedFd)> {
    let source = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    fcntl_setfd(&source, FdFlags::CLOEXEC)?;
    pty::grantpt(&source)?;
    pty::unlockpt(&source)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let end = rustix::fs::open(pty::ptsname(&source, Vec::new())?, flags, Mode::empty())?;
    let mut modes = termios::tcgetattr(real)?;
    // The real terminal will turn line feeds into new lines.
    modes.output_modes.remove(OutputModes::OPOST);
    termios::tcsetattr(&end, OptionalActions::Now, &modes)?;
    termios::tcsetwinsize(&end, termios::tcgetwinsize(real)?)?;
    Ok((source, end))
}

/// Whether a read would return at once, after waiting at most `patience` for that.
pub(super) fn wait_for_output(tap: &Tap, patience: Duration) -> bool {
    let patience = Timespec::try_from(patience).ok();
    poll(&mut [PollFd::new(&tap.source, PollFlags::IN)], patience.as_ref()).is_ok_and(|ready| ready > 0)
}

/// Leaves the stream to a `cat`, so that a job in the background can go on printing after we have ended.
/// Returns whether that worked.
pub(super) fn keep_passing_on(tap: &Tap) -> bool {
    let start_cat = || {
        let mut cat = Command::new("cat");
        cat.stdin(tap.source.try_clone()?).stdout(tap.destination.0.try_clone()?).stderr(Stdio::null());
        // In a group of its own, it outlives any signal that the job does.
        cat.process_group(0).spawn()
    };
    start_cat().inspect_err(|error| tracing::debug!("cannot start cat: {error}")).is_ok()
}

pub(super) fn handle_signals(
    command: &Command,
    child: &Child,
    taps: &[Tap],
    has_exited: Arc<AtomicBool>,
) -> io::Result<()> {
    let mut terminals = Vec::new();
    for tap in taps.iter().filter(|tap| tap.source.is_terminal()) {
        terminals.push(tap.source.try_clone()?);
    }
    signals::relay(command, child, has_exited, move || terminals.iter().for_each(copy_window_size))
}

fn copy_window_size(terminal: &File) {
    if let Ok(size) = termios::tcgetwinsize(io::stdout()).or_else(|_| termios::tcgetwinsize(io::stderr())) {
        let _ = termios::tcsetwinsize(terminal, size);
    }
}

/// What a shell would print for a command that ended this way.
pub(crate) fn shell_report(status: ExitStatus) -> Option<String> {
    // A shell or a container in between reports a signal as 128 plus its number.
    let report = match status.signal().or_else(|| Some(status.code()? - 128))? {
        SIGKILL => "Killed",
        SIGSEGV => "Segmentation fault (core dumped)",
        SIGABRT => "Aborted (core dumped)",
        SIGBUS => "Bus error (core dumped)",
        SIGILL => "Illegal instruction (core dumped)",
        SIGFPE => "Floating point exception (core dumped)",
        _ => return None,
    };
    Some(report.to_owned())
}

pub(crate) fn exit_like(status: ExitStatus) -> ! {
    // A script stops at Ctrl-C only if its child dies of the signal. Other signals would dump our core.
    if let Some(signal @ (SIGINT | SIGTERM | SIGHUP | SIGKILL)) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}
