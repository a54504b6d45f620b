//! Plain pipes, for Windows. The command sees that its output is no terminal.

use std::io::{self, IsTerminal, PipeReader, Write};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use encoding_rs::{Decoder, UTF_8};
use signal_hook::consts::SIGINT;

const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;

pub(super) type Tap = super::Tap<PipeReader, Box<dyn Write + Send>>;

pub(super) fn tap_output(command: &mut Command) -> io::Result<Vec<Tap>> {
    let (out, out_end) = io::pipe()?;
    let (err, err_end) = io::pipe()?;
    command.stdout(out_end).stderr(err_end);
    if io::stdout().is_terminal() || io::stderr().is_terminal() {
        command.envs(console_settings(|name| std::env::var_os(name).is_some()));
    }
    Ok(vec![
        Tap { source: out, destination: destination(io::stdout()) },
        Tap { source: err, destination: destination(io::stderr()) },
    ])
}

/// What makes Python write to our pipe as it would to the console: at once, and in an encoding that has
/// every character. For a pipe it would choose the ANSI code page, in which `print("✅")` raises.
fn console_settings(is_set: impl Fn(&str) -> bool) -> Vec<(&'static str, &'static str)> {
    let settings = [("PYTHONUNBUFFERED", "1"), ("PYTHONIOENCODING", "utf-8:backslashreplace")];
    settings.into_iter().filter(|(name, _)| !is_set(name)).collect()
}

fn destination(stream: impl Write + IsTerminal + Send + 'static) -> Box<dyn Write + Send> {
    if stream.is_terminal() { Box::new(Console::new(stream)) } else { Box::new(stream) }
}

/// Rust refuses to write anything but UTF-8 to the console, and a native library may print other bytes.
struct Console<Stream> {
    stream: Stream,
    decoder: Decoder,
}

impl<Stream> Console<Stream> {
    fn new(stream: Stream) -> Self {
        Self { stream, decoder: UTF_8.new_decoder_without_bom_handling() }
    }
}

impl<Stream: Write> Write for Console<Stream> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        let (_, consumed, _) = self.decoder.decode_to_string(bytes, &mut text, false);
        self.stream.write_all(text.as_bytes())?;
        Ok(consumed)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

/// Reading blocks instead.
pub(super) fn wait_for_output(_tap: &Tap, _patience: Duration) -> bool {
    true
}

/// Windows has no program to hand the stream to, so we read it until its last writer ends.
pub(super) fn keep_passing_on(_tap: &Tap) -> bool {
    false
}

/// The console sends Ctrl-C to the command itself. We outlive it, to pass on what the command prints then.
pub(super) fn handle_signals(
    _command: &Command,
    _child: &Child,
    _taps: &[Tap],
    has_exited: Arc<AtomicBool>,
) -> io::Result<()> {
    signal_hook::flag::register_conditional_default(SIGINT, has_exited)?;
    Ok(())
}

/// What an IDE would print for a command that ended this way. Windows' shells print nothing.
pub(crate) fn shell_report(status: ExitStatus) -> Option<String> {
    crash_report(status.code()?)
}

/// A process that crashes exits with the NTSTATUS of its exception.
fn crash_report(code: i32) -> Option<String> {
    let status = code.cast_unsigned();
    let is_crash = (0xC000_0000..=0xC000_FFFF).contains(&status) && status != STATUS_CONTROL_C_EXIT;
    is_crash.then(|| format!("Process finished with exit code {code} ({status:#010X})"))
}

pub(crate) fn exit_like(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_native_crash_is_reported_and_an_ordinary_exit_is_not() {
        assert_eq!(
            crash_report(-1073741819).as_deref(),
            Some("Process finished with exit code -1073741819 (0xC0000005)")
        );
        for code in [0, 1, 139, -1, STATUS_CONTROL_C_EXIT.cast_signed()] {
            assert_eq!(crash_report(code), None);
        }
    }

    #[test]
    fn python_writes_utf8_unless_the_user_chose_an_encoding() {
        assert!(console_settings(|_| false).contains(&("PYTHONIOENCODING", "utf-8:backslashreplace")));
        assert_eq!(console_settings(|name| name == "PYTHONIOENCODING"), [("PYTHONUNBUFFERED", "1")]);
    }

    #[test]
    fn the_console_gets_whole_characters_wherever_the_output_is_cut() {
        let bytes = ["ok ✅ ".as_bytes(), b"\xe9!"].concat();
        for cut in 0..bytes.len() {
            let mut console = Console::new(Vec::new());
            console.write_all(&bytes[..cut]).unwrap();
            assert!(str::from_utf8(&console.stream).is_ok());
            console.write_all(&bytes[cut..]).unwrap();
            assert_eq!(console.stream, "ok ✅ \u{fffd}!".as_bytes());
        }
    }
}
