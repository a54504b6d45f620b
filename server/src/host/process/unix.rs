//! Pseudo-terminals and signals.
//!
//! The command keeps our standard input and our process group, so typing, Ctrl-C and Ctrl-Z reach it as
//! they always do. Only its output is diverted, and to a pseudo-terminal if it was going to a terminal.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::thread;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};
use signal_hook::consts::*;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::iterator::{Handle, SignalsInfo};

use super::Tap;

pub(super) type Source = File;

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
    let destination = Box::new(File::from(destination.try_clone_to_owned()?));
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

/// Whether a read would return at once, after waiting a moment for that.
pub(super) fn wait_for_output(source: &Source) -> bool {
    let moment = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
    poll(&mut [PollFd::new(source, PollFlags::IN)], Some(&moment)).is_ok_and(|ready| ready > 0)
}

/// Stops relaying when dropped.
pub(super) struct Relay(Handle);

impl Drop for Relay {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Passes on each signal that a process sends to us. Those from the terminal reach the command by themselves.
pub(super) fn relay_signals(child: &Child, taps: &[Tap]) -> Option<Relay> {
    let relayed = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH];
    let mut signals = SignalsInfo::<WithOrigin>::new(relayed).ok()?;
    let relay = Relay(signals.handle());
    let child = Pid::from_child(child);
    let terminals: Vec<File> = taps
        .iter()
        .filter(|tap| tap.source.is_terminal())
        .filter_map(|tap| tap.source.try_clone().ok())
        .collect();
    thread::spawn(move || {
        for origin in &mut signals {
            if origin.signal == SIGWINCH {
                terminals.iter().for_each(copy_window_size);
            }
            let is_for_the_command = origin.process.is_some() || matches!(origin.signal, SIGWINCH | SIGHUP);
            if let Some(signal) = Signal::from_named_raw(origin.signal).filter(|_| is_for_the_command) {
                // It may have just ended.
                let _ = kill_process(child, signal);
            }
        }
    });
    Some(relay)
}

fn copy_window_size(terminal: &File) {
    if let Ok(size) = termios::tcgetwinsize(io::stdout()).or_else(|_| termios::tcgetwinsize(io::stderr())) {
        let _ = termios::tcsetwinsize(terminal, size);
    }
}

/// What a shell would print for a command that ended this way.
pub(crate) fn shell_report(status: ExitStatus) -> Option<&'static str> {
    // A shell or a container in between reports a signal as 128 plus its number.
    match status.signal().or_else(|| Some(status.code()? - 128))? {
        SIGKILL => Some("Killed"),
        SIGSEGV => Some("Segmentation fault (core dumped)"),
        SIGABRT => Some("Aborted (core dumped)"),
        SIGBUS => Some("Bus error (core dumped)"),
        SIGILL => Some("Illegal instruction (core dumped)"),
        SIGFPE => Some("Floating point exception (core dumped)"),
        _ => None,
    }
}

pub(crate) fn exit_like(status: ExitStatus) -> ! {
    // A script stops at Ctrl-C only if its child dies of the signal. Other signals would dump our core.
    if let Some(signal @ (SIGINT | SIGTERM | SIGHUP | SIGKILL)) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}
