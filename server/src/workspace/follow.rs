//! Follows files, folders or one pipe for the command line, and hands on each failure once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{self, Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::diagnostic::{Diagnosis, Diagnostic};
use super::disk_logs::DiskLogs;
use super::engine::{Engine, NamedLog, RunContext};
use super::scan::STANDARD_INPUT;
use crate::host::watch::{Scope, Watcher};
use crate::log::{LineNumber, without_numbers};

/// A failure is handed on once it has stood this long, so that its traceback and its copies are all in.
const SETTLING_TIME: Duration = Duration::from_millis(400);
const PIPE_TICK: Duration = Duration::from_millis(100);
const CHUNK_BYTES: usize = 128 << 10;

pub(crate) enum Followed<'a> {
    Failure(&'a Diagnostic),
    Notice(&'a str),
}

type Receive<'a> = &'a mut dyn FnMut(Followed) -> io::Result<()>;

/// Returns only when a pipe ends, with all that it held, or when `receive` fails.
pub(crate) fn follow(engine: &Engine, paths: &[PathBuf], receive: Receive) -> Result<Diagnosis> {
    let is_pipe =
        |path: &PathBuf| path == STANDARD_INPUT || (path.exists() && !path.is_file() && !path.is_dir());
    let mut news = News { receive, logs: BTreeMap::new(), announced: HashSet::new() };
    match paths {
        [pipe] if is_pipe(pipe) => follow_pipe(engine, pipe, &mut news),
        _ if paths.iter().any(is_pipe) => {
            bail!("--follow takes one pipe, or any number of files and folders")
        }
        _ => follow_files(engine, paths, &mut news),
    }
}

fn follow_files(engine: &Engine, paths: &[PathBuf], news: &mut News) -> Result<Diagnosis> {
    let absolute = paths.iter().map(path::absolute).collect::<io::Result<Vec<_>>>()?;
    let missing = paths.iter().filter(|path| !path.exists());
    let mut notices: Vec<String> = missing.map(|path| format!("waiting for {}", path.display())).collect();
    let mut watcher = Watcher::new(engine.deck.clone());
    watcher.set_scope(Scope::new(&absolute, &engine.settings, &mut notices));
    watcher.pin(absolute.iter().filter(|path| path.is_file()).cloned().collect());
    news.announce(&notices)?;

    let is_relative = paths.iter().any(|path| path.is_relative());
    let shown_from = if is_relative { Some(std::env::current_dir()?) } else { None };
    let sources = engine.local_sources();
    let mut logs = DiskLogs::default();
    loop {
        let mut update = watcher.poll();
        logs.take(&mut update);
        news.announce(&update.notices)?;
        for path in update.ended.iter().chain(&update.dropped) {
            news.logs.remove(path);
        }
        while let Some(job) = logs.diagnose_next(engine, &sources) {
            news.announce(&job.notices)?;
            for (log, mut diagnostics) in job.logs {
                if let Some(folder) = &shown_from {
                    diagnostics.iter_mut().for_each(|diagnostic| shorten_names(diagnostic, folder));
                }
                news.take(&log.path, diagnostics);
            }
        }
        news.hand_on_older_than(SETTLING_TIME)?;
        watcher.wait();
    }
}

fn shorten_names(diagnostic: &mut Diagnostic, folder: &Path) {
    let related = diagnostic.related.iter_mut().map(|related| &mut related.name);
    for name in related.chain([&mut diagnostic.place.name]) {
        if let Ok(short) = Path::new(name).strip_prefix(folder) {
            *name = short.display().to_string();
        }
    }
}

fn follow_pipe(engine: &Engine, path: &Path, news: &mut News) -> Result<Diagnosis> {
    let name = path.display().to_string();
    let unreadable = || format!("cannot read {name}");
    let chunks = if name == STANDARD_INPUT {
        chunks(io::stdin())
    } else {
        chunks(File::open(path).with_context(unreadable)?)
    };
    let sources = engine.local_sources();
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
            let so_far = NamedLog { name: &name, log: &reader.snapshot(), run: &RunContext::live(None) };
            let diagnosis = engine.diagnose(&[so_far], &sources);
            news.announce(&diagnosis.notices)?;
            news.take(path, diagnosis.diagnostics.clone());
            if has_ended {
                news.hand_on_older_than(Duration::ZERO)?;
                return Ok(diagnosis);
            }
            has_grown = false;
            next_look = Instant::now() + PIPE_TICK;
        }
        news.hand_on_older_than(SETTLING_TIME)?;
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

/// Hands on each failure once, however often its log is diagnosed.
struct News<'a> {
    receive: Receive<'a>,
    logs: BTreeMap<PathBuf, NewsOfLog>,
    announced: HashSet<String>,
}

#[derive(Default)]
struct NewsOfLog {
    /// Each with the time since which it has stood.
    waiting: Vec<(Diagnostic, Instant)>,
    handed_on: HashSet<(LineNumber, Option<String>)>,
}

impl News<'_> {
    fn take(&mut self, path: &Path, diagnostics: Vec<Diagnostic>) {
        let NewsOfLog { waiting, handed_on } = self.logs.entry(path.to_owned()).or_default();
        let wording =
            |diagnostic: &Diagnostic| (diagnostic.place.span.start.line, diagnostic.message.clone());
        let since: HashMap<_, _> = waiting.drain(..).map(|(found, since)| (wording(&found), since)).collect();
        for diagnostic in diagnostics {
            if !handed_on.contains(&identity(&diagnostic)) {
                let since = since.get(&wording(&diagnostic)).copied().unwrap_or_else(Instant::now);
                waiting.push((diagnostic, since));
            }
        }
    }

    fn hand_on_older_than(&mut self, age: Duration) -> io::Result<()> {
        for NewsOfLog { waiting, handed_on } in self.logs.values_mut() {
            for (diagnostic, _) in waiting.extract_if(.., |(_, since)| since.elapsed() >= age) {
                (self.receive)(Followed::Failure(&diagnostic))?;
                handed_on.insert(identity(&diagnostic));
            }
        }
        Ok(())
    }

    fn announce(&mut self, notices: &[String]) -> io::Result<()> {
        for notice in notices {
            // A count in a notice grows with the log.
            if self.announced.insert(without_numbers(notice).into_owned()) {
                (self.receive)(Followed::Notice(notice))?;
            }
        }
        Ok(())
    }
}

fn identity(diagnostic: &Diagnostic) -> (LineNumber, Option<String>) {
    (diagnostic.place.span.start.line, diagnostic.card().map(|card| card.id.clone()))
}
