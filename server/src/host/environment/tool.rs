//! Asks a program a question, within a time limit.

use std::env;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::base::markdown;

/// `nvidia-smi` takes seconds to wake eight GPUs, and never returns from one that has hung.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub(super) enum Silence {
    #[error("could not be run: {0}")]
    NotStarted(#[from] std::io::Error),
    #[error("gave no answer in {} seconds", TIME_LIMIT.as_secs())]
    TimedOut,
    #[error("failed: {0}")]
    Failed(String),
}

/// The program as a shell would find it, though never in a relative folder of `PATH`.
pub(super) fn find(program: &OsStr) -> Option<PathBuf> {
    let program = Path::new(program);
    if program.components().count() > 1 {
        return program.is_file().then(|| program.to_owned());
    }
    let path = env::var_os("PATH")?;
    let files =
        env::split_paths(&path).filter(|folder| folder.is_absolute()).map(|folder| folder.join(program));
    let mut spellings = files.flat_map(|file| [file.with_added_extension(env::consts::EXE_EXTENSION), file]);
    spellings.find(|file| file.is_file())
}

/// What the program printed, if it succeeded.
pub(super) fn ask(program: &Path, arguments: &[&str]) -> Result<String, Silence> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let mut output = child.stdout.take().expect("it was piped").take(MAX_OUTPUT_BYTES);
    let (sender, answer) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let _ = sender.send(output.read_to_end(&mut bytes).map(|_| bytes));
    })?;
    let Ok(bytes) = answer.recv_timeout(TIME_LIMIT) else {
        child.kill()?;
        // A process that is stuck in the driver does not die at once.
        thread::Builder::new().spawn(move || child.wait())?;
        return Err(Silence::TimedOut);
    };
    let text = String::from_utf8_lossy(&bytes?).into_owned();
    if child.wait()?.success() {
        return Ok(text);
    }
    Err(Silence::Failed(markdown::clipped(text.trim().lines().next().unwrap_or("no output"), 120)))
}
