//! Passes one stream of a command's output on, and shows it to an observer.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::platform::{self, Tap};

/// An unfinished line is held back up to this size, so that the two streams do not cut into each other.
const MAX_HELD_BYTES: usize = 64 << 10;
/// How long output may trail the command's end, as that of a `tee` in its script does.
const LINGER: Duration = Duration::from_millis(200);
/// No pipe holds more, so later output is not the command's own.
const LARGEST_PIPE_BYTES: usize = 1 << 20;

/// Returns the first error of the destination. A full disk may get room again, so the rest is still tried.
pub(super) fn pump(mut tap: Tap, observe: &impl Fn(&[u8]), has_exited: &AtomicBool) -> io::Result<()> {
    let mut chunk = vec![0; MAX_HELD_BYTES];
    let mut held = Vec::new();
    let mut exit_noticed: Option<Instant> = None;
    let mut bytes_since_exit = 0;
    let mut outcome = Ok(());
    loop {
        if exit_noticed.is_none() && has_exited.load(Ordering::Relaxed) {
            exit_noticed = Some(Instant::now());
        }
        let has_lingered = exit_noticed.is_some_and(|moment| moment.elapsed() >= LINGER);
        let patience = if has_lingered { Duration::ZERO } else { LINGER / 2 };
        let has_output = platform::wait_for_output(&tap, patience);
        let is_drained = !has_output || bytes_since_exit > LARGEST_PIPE_BYTES;
        // A job that the command left in the background may keep the stream open for ever.
        if has_lingered && is_drained && platform::keep_passing_on(&tap) {
            break;
        }
        if !has_output && !has_lingered {
            continue;
        }

        let length = match tap.source.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            // A pseudo-terminal ends with an error.
            Ok(0) | Err(_) => break,
            Ok(length) => length,
        };
        if exit_noticed.is_some() {
            bytes_since_exit += length;
        }
        held.extend_from_slice(&chunk[..length]);
        match tap.destination.write_all(&chunk[..length]).and_then(|()| tap.destination.flush()) {
            // Closing the source lets the command see the closed pipe, as it would have.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
            written => outcome = outcome.and(written),
        }
        let whole_lines = memchr::memrchr2(b'\n', b'\r', &held).map_or(0, |edge| edge + 1);
        let ready = if held.len() - whole_lines > MAX_HELD_BYTES { held.len() } else { whole_lines };
        observe(held.drain(..ready).as_slice());
    }
    if !held.is_empty() {
        held.push(b'\n');
        observe(&held);
    }
    outcome
}
