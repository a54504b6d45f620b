//! Threads from files: Discourse topics and torchlight's records as JSON, and lists of solved titles as CSV.

mod download;
mod input;
mod titles;
mod topics;
mod torchlight;

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;

use self::download::Download;
use self::input::{Format, Input, LARGEST_DECOMPRESSED};
use super::index::{self, Lock};
use super::store::{self, Outcome, Store};
use super::thread::{Extent, Thread};
use super::{Address, html};

/// A batch is committed when it has this many bytes or is this old, which bounds memory and what a kill costs.
const BATCH_BYTES: usize = 4 << 20;
const BATCH_AGE: Duration = Duration::from_secs(1);

pub(crate) enum ImportSource<'a> {
    /// `-` is standard input. `unlisted` says why there are no more, in one line for each folder.
    Files { files: Vec<PathBuf>, unlisted: Vec<String> },
    /// The address of one file.
    Web(&'a str),
}

pub(crate) enum ImportEvent<'a> {
    /// In bytes of the files as they are on disk or sent. A total of 0 is unknown.
    Reading {
        done: u64,
        total: u64,
    },
    Indexing {
        done: u64,
        total: u64,
    },
    /// Something was left out. The text says where and why.
    Problem(&'a str),
}

/// Displays as a sentence for the user.
#[derive(Debug, Default, Serialize)]
pub(crate) struct ImportReport {
    pub(crate) added: u64,
    pub(crate) updated: u64,
    pub(crate) unchanged: u64,
    /// Private messages, and unlisted and deleted topics.
    pub(crate) not_public: u64,
    /// Broken parts of files.
    pub(crate) skipped: u64,
    /// Paths from which nothing could be read, or a download that was cut off.
    pub(crate) unreadable: u64,
}

/// What a reader finds in a file.
#[derive(Debug)]
enum Found {
    Thread(Thread, Extent),
    NotPublic,
    /// The thread that follows has a post beyond the limit.
    Overlong {
        line: u64,
    },
    Broken {
        line: u64,
        reason: String,
    },
}

/// Takes what a reader finds. Its error, that of the store, ends the import.
type Sink<'a> = &'a mut dyn FnMut(Found) -> anyhow::Result<()>;

/// Stores the threads in `source` as threads of `forum`. Fails only when they cannot be stored, or when a
/// download cannot start: faults in the files are reported as events.
pub(crate) fn import(
    data_folder: &Path,
    forum: &Address,
    source: &ImportSource,
    on_event: &mut dyn FnMut(ImportEvent),
) -> anyhow::Result<ImportReport> {
    let mut run = || {
        let store = Store::create(data_folder)?;
        let mut importer =
            Importer { store, forum, on_event, report: Default::default(), batch: Batch::new() };
        match source {
            ImportSource::Files { files, unlisted } => {
                importer.report.unreadable += unlisted.len() as u64;
                unlisted.iter().for_each(|problem| importer.problem(problem));
                importer.read_all(files)?;
            }
            ImportSource::Web(address) => importer.download(address)?,
        }
        importer.commit()?;
        let Importer { on_event, report, .. } = importer;
        let mut progress = |done, total| on_event(ImportEvent::Indexing { done, total });
        index::update(data_folder, &Lock::wait(data_folder)?, &mut progress)?;
        Ok(report)
    };
    run().map_err(|error| store::explain(error, data_folder))
}

impl fmt::Display for ImportReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "Imported: {} new, {} updated, {} unchanged",
            self.added, self.updated, self.unchanged
        )?;
        for (count, what) in [(self.not_public, "left out as private or unlisted"), (self.skipped, "skipped")]
        {
            if count > 0 {
                write!(formatter, ", {count} {what}")?;
            }
        }
        formatter.write_str(".")
    }
}

struct Importer<'a> {
    store: Store,
    forum: &'a Address,
    on_event: &'a mut dyn FnMut(ImportEvent),
    report: ImportReport,
    batch: Batch,
}

struct Batch {
    threads: Vec<(Thread, Extent)>,
    bytes: usize,
    started: Instant,
}

impl Batch {
    fn new() -> Self {
        Batch { threads: Vec::new(), bytes: 0, started: Instant::now() }
    }
}

impl Importer<'_> {
    fn read_all(&mut self, files: &[PathBuf]) -> anyhow::Result<()> {
        let size = |file: &PathBuf| file.metadata().map_or(0, |file| file.len());
        let total = files.iter().map(size).sum();
        let mut done = 0;
        for file in files {
            match Input::open(file) {
                Ok(input) => self.read(file, input, done, total)?,
                Err(error) => self.unreadable(file, &format!("{error:#}")),
            }
            done += size(file);
        }
        Ok(())
    }

    fn download(&mut self, address: &str) -> anyhow::Result<()> {
        let download = Download::start(address)?;
        let name = PathBuf::from(&download.name);
        let total = download.length.unwrap_or(0);
        let is_cut_off = download.is_cut_off.clone();
        match Input::new(download, LARGEST_DECOMPRESSED) {
            Ok(input) => self.read(&name, input, 0, total)?,
            Err(error) => self.unreadable(&name, &format!("{error:#}")),
        }
        if is_cut_off.get() {
            self.unreadable(
                &name,
                "the download was cut off. Every whole thread is kept; run it again for the rest",
            );
        }
        Ok(())
    }

    fn read(&mut self, file: &Path, input: Input, done: u64, total: u64) -> anyhow::Result<()> {
        let Input { format, text, consumed } = input;
        let forum = self.forum;
        let (mut whole, mut broken) = (0, 0);
        let sink: Sink = &mut |found| {
            (self.on_event)(ImportEvent::Reading { done: done + consumed.get(), total });
            match found {
                Found::Thread(..) | Found::NotPublic => whole += 1,
                Found::Broken { .. } => broken += 1,
                Found::Overlong { .. } => {}
            }
            self.take(file, found)
        };
        read(format, text, forum, sink)?;
        if whole == 0 && broken > 0 {
            self.unreadable(file, "no thread could be read from it");
        }
        Ok(())
    }

    fn take(&mut self, file: &Path, found: Found) -> anyhow::Result<()> {
        match found {
            Found::Thread(thread, extent) => {
                self.batch.bytes +=
                    200 + thread.posts.iter().map(|post| 100 + post.markdown.len()).sum::<usize>();
                self.batch.threads.push((thread, extent));
            }
            Found::NotPublic => self.report.not_public += 1,
            Found::Overlong { line } => {
                self.problem(&format!("{}:{line}: {}", file.display(), html::OVERLONG_NOTICE));
            }
            Found::Broken { line, reason } => {
                self.report.skipped += 1;
                self.problem(&format!("{}:{line}: skipped {reason}", file.display()));
            }
        }
        if self.batch.bytes > BATCH_BYTES || self.batch.started.elapsed() > BATCH_AGE {
            self.commit()?;
        }
        Ok(())
    }

    fn commit(&mut self) -> anyhow::Result<()> {
        let threads = std::mem::take(&mut self.batch.threads);
        self.store.write(|store| {
            for (thread, extent) in threads {
                match store.put(self.forum, thread, extent)? {
                    Outcome::Added => self.report.added += 1,
                    Outcome::Updated => self.report.updated += 1,
                    Outcome::Unchanged => self.report.unchanged += 1,
                }
            }
            Ok(())
        })?;
        self.batch = Batch::new();
        Ok(())
    }

    fn unreadable(&mut self, path: &Path, reason: &str) {
        self.report.unreadable += 1;
        self.problem(&format!("{}: {reason}", path.display()));
    }

    fn problem(&mut self, text: &str) {
        (self.on_event)(ImportEvent::Problem(&super::markup::one_line(text)));
    }
}

fn read(format: Format, text: impl Read, forum: &Address, sink: Sink) -> anyhow::Result<()> {
    match format {
        Format::Topics => topics::read(text, forum, sink),
        Format::Titles => titles::read(text, sink),
    }
}

/// One line for each thing found in `bytes`, for tests to compare.
#[cfg(test)]
fn outline(bytes: &[u8]) -> Vec<String> {
    let input = match Input::new(std::io::Cursor::new(bytes.to_vec()), 1 << 26) {
        Ok(input) => input,
        Err(error) => return vec![format!("{error:#}")],
    };
    let mut lines = Vec::new();
    let sink: Sink = &mut |found| {
        lines.push(match found {
            Found::Thread(thread, _) => {
                format!("{} {}{}", thread.number, thread.title, if thread.solved { " (solved)" } else { "" })
            }
            Found::NotPublic => "not public".to_owned(),
            Found::Overlong { line } => format!("line {line}: overlong"),
            Found::Broken { line, reason } => format!("line {line}: {reason}"),
        });
        Ok(())
    };
    read(input.format, input.text, &Address::pytorch(), sink).unwrap();
    lines
}
