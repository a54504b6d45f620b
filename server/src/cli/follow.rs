//! `torchmedic scan --follow`

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::output::{self, Format};
use crate::host::watch::{Scope, Watcher};
use crate::log::LineNumber;
use crate::render::Finding;
use crate::workspace::engine::Engine;

/// A finding is printed once it has stood this long, so that its traceback and its copies are all in.
const SETTLING_TIME: Duration = Duration::from_millis(400);
const PIPE_TICK: Duration = Duration::from_millis(100);
const CHUNK_BYTES: usize = 128 << 10;

pub(super) fn run(engine: &Engine, paths: &[PathBuf], format: Format) -> Result<ExitCode> {
    let is_pipe = |path: &PathBuf| path == "-" || (path.exists() && !path.is_file() && !path.is_dir());
    let mut printer = Printer { format, ..Printer::default() };
    match paths {
        [pipe] if is_pipe(pipe) => follow_pipe(engine, pipe, &mut printer),
        _ if paths.iter().any(is_pipe) => {
            bail!("--follow takes one pipe, or any number of files and folders")
        }
        _ => follow_files(engine, paths, &mut printer),
    }
}

/// Ends only when it is interrupted or its output is closed.
fn follow_files(engine: &Engine, paths: &[PathBuf], printer: &mut Printer) -> Result<ExitCode> {
    let here = std::env::current_dir()?;
    let absolute = paths.iter().map(path::absolute).collect::<io::Result<Vec<_>>>()?;
    let mut notices = Vec::new();
    let mut watcher = Watcher::new();
    watcher.set_scope(Scope::new(&absolute, &engine.settings, &mut notices));
    watcher.pin(absolute.iter().filter(|path| path.is_file()).cloned().collect());
    let missing = paths.iter().filter(|path| !path.exists());
    printer.announce(missing.map(|path| format!("waiting for {}", path.display())).chain(notices));
    let is_relative = paths.iter().any(|path| path.is_relative());
    let shorten = |name: &mut String| {
        if let Some(short) = Path::new(name).strip_prefix(&here).ok().filter(|_| is_relative) {
            *name = short.display().to_string();
        }
    };
    loop {
        let update = watcher.poll(engine);
        printer.announce(update.notices);
        update.ended.iter().chain(&update.dropped).for_each(|path| drop(printer.logs.remove(path)));
        for mut report in update.reports {
            for finding in &mut report.findings {
                shorten(&mut finding.path);
                finding.related.iter_mut().for_each(|related| shorten(&mut related.path));
            }
            printer.take(report.path, report.findings);
        }
        printer.print_older_than(SETTLING_TIME)?;
        watcher.wait();
    }
}

/// Ends with the pipe, and with the exit code of `scan`.
fn follow_pipe(engine: &Engine, path: &Path, printer: &mut Printer) -> Result<ExitCode> {
    let name = path.display().to_string();
    let unreadable = || format!("cannot read {name}");
    let chunks =
        if name == "-" { chunks(io::stdin()) } else { chunks(File::open(path).with_context(unreadable)?) };
    let mut reader = engine.reader();
    let mut has_grown = false;
    let mut next_look = Instant::now();
    loop {
        let received = chunks.recv_timeout(PIPE_TICK);
        let has_ended = matches!(received, Err(RecvTimeoutError::Disconnected));
        if let Ok(chunk) = received {
            reader.feed(&chunk.with_context(unreadable)?);
            has_grown = true;
        }
        if has_ended || (has_grown && Instant::now() >= next_look) {
            let diagnosis = engine.diagnose(&[(&name, &reader.snapshot())]);
            let code = output::exit_code(&diagnosis.findings, 0);
            printer.announce(diagnosis.notices);
            printer.take(path.to_owned(), diagnosis.findings);
            if has_ended {
                return Ok(printer.print_older_than(Duration::ZERO).map(|()| code)?);
            }
            (has_grown, next_look) = (false, Instant::now() + PIPE_TICK);
        }
        printer.print_older_than(SETTLING_TIME)?;
    }
}

fn chunks(mut input: impl Read + Send + 'static) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, chunks) = mpsc::sync_channel(8);
    std::thread::spawn(move || -> Result<(), mpsc::SendError<_>> {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            match input.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => sender.send(read.map(|length| buffer[..length].to_vec()))?,
            }
        }
    });
    chunks
}

/// Prints each finding once, however often its log is diagnosed.
#[derive(Default)]
struct Printer {
    format: Format,
    logs: BTreeMap<PathBuf, Progress>,
    announced: HashSet<String>,
}

#[derive(Default)]
struct Progress {
    /// Each with the time since which it has stood.
    waiting: Vec<(Finding, Instant)>,
    printed: HashSet<(LineNumber, Option<String>)>,
}

impl Printer {
    fn take(&mut self, path: PathBuf, findings: Vec<Finding>) {
        let Progress { waiting, printed } = self.logs.entry(path).or_default();
        let since: HashMap<_, _> =
            waiting.drain(..).map(|(found, since)| ((found.line, found.message), since)).collect();
        for finding in findings {
            if !printed.contains(&(finding.line, finding.card.clone())) {
                let since = since.get(&(finding.line, finding.message.clone())).copied();
                waiting.push((finding, since.unwrap_or_else(Instant::now)));
            }
        }
    }

    fn print_older_than(&mut self, age: Duration) -> io::Result<()> {
        for Progress { waiting, printed } in self.logs.values_mut() {
            for (finding, _) in waiting.extract_if(.., |(_, since)| since.elapsed() >= age) {
                match self.format {
                    Format::Json => output::print_json(&json!({ "findings": [&finding] }))?,
                    Format::Text => output::print(&output::describe(&finding))?,
                }
                printed.insert((finding.line, finding.card));
            }
        }
        Ok(())
    }

    fn announce(&mut self, notices: impl IntoIterator<Item = String>) {
        for notice in notices {
            // A count in a notice grows with the log.
            if self.announced.insert(crate::log::without_numbers(&notice).into_owned()) {
                output::complain(&notice);
            }
        }
    }
}
