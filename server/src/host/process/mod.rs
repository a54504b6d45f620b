//! Runs a command as the shell would, and watches its output on the way to the screen.
//!
//! The command must not be able to tell. [`pump`] passes its output on, and the platform's file knows how
//! to divert that output, what to do about signals, and how to read an exit status.

mod probe;
mod pump;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod unix;
// Tests build this everywhere, since it uses nothing that only Windows has.
#[cfg(any(not(unix), test))]
#[cfg_attr(unix, expect(dead_code))]
mod windows;

use std::io::{self, Write};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

pub(crate) use platform::{exit_like, shell_report};
pub(crate) use probe::Probe;
#[cfg(unix)]
use unix as platform;
#[cfg(not(unix))]
use windows as platform;

pub(crate) struct Ending {
    pub(crate) status: ExitStatus,
    /// Why some of the command's output did not reach its destination.
    pub(crate) write_error: Option<io::Error>,
}

/// One stream of the command's output, and where it was meant to go.
struct Tap<Source, Destination: Write> {
    source: Source,
    destination: Destination,
}

/// `observe` gets the output in whole lines.
pub(crate) fn run_observed(mut command: Command, observe: impl FnMut(&[u8]) + Send) -> io::Result<Ending> {
    let taps = platform::tap_output(&mut command)?;
    let mut child = command.spawn()?;
    let has_exited = Arc::new(AtomicBool::new(false));
    // Only now, so that the command inherits the signals that we were told to ignore, as under `nohup`.
    if let Err(error) = platform::handle_signals(&command, &child, &taps, has_exited.clone()) {
        tracing::warn!("cannot handle signals: {error}");
    }
    // The command holds our copies of the writing ends, which would keep the taps from ever ending.
    drop(command);

    let observe = Mutex::new(observe);
    let hand_over = |lines: &[u8]| {
        if let Ok(mut observe) = observe.lock() {
            observe(lines);
        }
    };
    thread::scope(|scope| {
        let mut pumps = Vec::new();
        for tap in taps {
            pumps.push(scope.spawn(|| pump::pump(tap, &hand_over, &has_exited)));
        }
        let status = child.wait();
        has_exited.store(true, Ordering::Relaxed);
        let mut write_error = None;
        for pump in pumps {
            if let Ok(Err(error)) = pump.join() {
                write_error = Some(error);
            }
        }
        Ok(Ending { status: status?, write_error })
    })
}
