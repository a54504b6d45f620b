//! Runs a command as the shell would, and watches its output on the way to the screen.

#[cfg(not(unix))]
#[path = "portable.rs"]
mod platform;
#[cfg(unix)]
#[path = "unix.rs"]
mod platform;

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

pub(crate) use platform::{exit_like, shell_report};

/// An unfinished line is held back up to this size, so that the two streams do not cut into each other.
const MAX_HELD_BYTES: usize = 64 << 10;

/// One stream of the command's output, and where it was meant to go.
struct Tap {
    source: platform::Source,
    destination: Box<dyn Write + Send>,
}

/// `observe` gets the output in whole lines.
pub(crate) fn run_observed(
    mut command: Command,
    observe: impl FnMut(&[u8]) + Send,
) -> io::Result<ExitStatus> {
    let taps = platform::tap_output(&mut command)?;
    let mut child = command.spawn()?;
    // The command holds our copies of the writing ends, which would keep the taps from ever ending.
    drop(command);
    let relay = platform::relay_signals(&child, &taps);
    let observe = Mutex::new(observe);
    let has_exited = AtomicBool::new(false);
    thread::scope(|scope| {
        for tap in taps {
            scope.spawn(|| pump(tap, &observe, &has_exited));
        }
        let status = child.wait();
        drop(relay);
        has_exited.store(true, Ordering::Relaxed);
        status
    })
}

/// Ends when the destination closes, so that the command sees the closed pipe as it would have.
fn pump(mut tap: Tap, observe: &Mutex<impl FnMut(&[u8])>, has_exited: &AtomicBool) {
    let hand_over = |lines: &[u8]| observe.lock().map(|mut observe| observe(lines)).unwrap_or_default();
    let mut chunk = vec![0; MAX_HELD_BYTES];
    let mut held = Vec::new();
    loop {
        // A process that the command left in the background may keep the stream open for ever.
        let is_last_chance = has_exited.load(Ordering::Relaxed);
        match platform::wait_for_output(&tap.source) {
            false if is_last_chance => break,
            false => continue,
            true => {}
        }
        let length = match tap.source.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => break,
            Ok(length) => length,
        };
        held.extend_from_slice(&chunk[..length]);
        if tap.destination.write_all(&chunk[..length]).and_then(|()| tap.destination.flush()).is_err() {
            break;
        }
        let whole_lines = memchr::memrchr2(b'\n', b'\r', &held).map_or(0, |edge| edge + 1);
        let ready = if held.len() - whole_lines > MAX_HELD_BYTES { held.len() } else { whole_lines };
        hand_over(held.drain(..ready).as_slice());
    }
    if !held.is_empty() {
        held.push(b'\n');
        hand_over(&held);
    }
}
