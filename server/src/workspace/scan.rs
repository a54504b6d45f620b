//! Reads logs, folders of logs and notebooks once, on all cores.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::diagnostic::Diagnosis;
use super::engine::{Engine, NamedLog, RunContext};
use super::sources::Sources;
use crate::host::watch::Stamp;
use crate::host::{files, walk};
use crate::python::notebook::Notebook;
use crate::triage;

pub(crate) const STANDARD_INPUT: &str = "-";

#[derive(Default)]
pub(crate) struct Scan {
    /// In the order of the inputs.
    pub(crate) diagnosis: Diagnosis,
    /// One line for each input that could not be read.
    pub(crate) unread: Vec<String>,
}

/// Takes the bytes read so far, and those of all the inputs.
pub(crate) type OnProgress<'a> = &'a mut (dyn FnMut(u64, u64) + Send);

struct Scanner<'a> {
    engine: &'a Engine,
    sources: Sources,
    bytes_read: AtomicU64,
    total_bytes: u64,
    on_progress: Mutex<OnProgress<'a>>,
}

pub(crate) fn scan(engine: &Engine, paths: &[PathBuf], on_progress: OnProgress) -> Scan {
    let mut scan = Scan::default();
    let inputs = list_inputs(paths, &mut scan);
    let scanner = Scanner {
        engine,
        sources: engine.local_sources(),
        bytes_read: AtomicU64::new(0),
        total_bytes: inputs.iter().filter_map(|input| Stamp::of_file(input)).map(|stamp| stamp.length).sum(),
        on_progress: Mutex::new(on_progress),
    };
    let read_all = || jobs(&inputs).par_iter().map(|job| scanner.read_job(job)).collect::<Vec<Scan>>();
    // One file is not worth a pool, and a crowded login node may allow no further thread.
    let pool = if inputs.len() > 1 { rayon::ThreadPoolBuilder::new().build().ok() } else { None };
    let parts = match pool.or_else(this_thread_alone) {
        Some(pool) => pool.install(read_all),
        None => read_all(),
    };
    for part in parts {
        scan.diagnosis.append(part.diagnosis);
        scan.unread.extend(part.unread);
    }
    let positions: HashMap<String, usize> = inputs.iter().map(|input| name_of(input)).zip(0..).collect();
    scan.diagnosis.diagnostics.sort_by_key(|diagnostic| positions.get(&diagnostic.place.name).copied());
    scan
}

fn this_thread_alone() -> Option<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().ok()
}

/// A file that is named is read whatever it is called.
fn list_inputs(paths: &[PathBuf], scan: &mut Scan) -> Vec<PathBuf> {
    let mut inputs = Vec::new();
    for path in paths {
        if !path.is_dir() {
            inputs.push(path.clone());
            continue;
        }
        let known_before = inputs.len() + scan.unread.len();
        for found in walk::all_files(path) {
            match found {
                Ok(file) if is_notebook(&file) || files::is_a_log(&file) => inputs.push(file),
                Ok(_) => {}
                Err(error) => scan.unread.push(error.to_string()),
            }
        }
        if inputs.len() + scan.unread.len() == known_before {
            let notice =
                format!("{}: no file here is named like a log; name the files to scan", path.display());
            scan.diagnosis.notices.push(notice);
        }
    }
    inputs
}

/// The inputs that may be one job's, together. A notebook is a job of its own.
fn jobs(inputs: &[PathBuf]) -> Vec<Vec<&Path>> {
    let mut jobs: Vec<Vec<&Path>> = Vec::new();
    let mut indices: HashMap<String, usize> = HashMap::new();
    for input in inputs {
        let key = if is_notebook(input) { name_of(input) } else { triage::job_of(&name_of(input)) };
        let index = *indices.entry(key).or_insert(jobs.len());
        if index == jobs.len() {
            jobs.push(Vec::new());
        }
        jobs[index].push(input);
    }
    jobs
}

impl Scanner<'_> {
    fn read_job(&self, job: &[&Path]) -> Scan {
        if let [path] = job
            && is_notebook(path)
        {
            return match self.read_notebook(path) {
                Ok(diagnosis) => Scan { diagnosis, unread: Vec::new() },
                Err(error) => Scan { unread: vec![format!("{error:#}")], ..Scan::default() },
            };
        }
        let read: Vec<_> = job.par_iter().map(|path| self.read_log(path)).collect();
        let names: Vec<String> = job.iter().map(|path| name_of(path)).collect();
        let mut logs = Vec::new();
        let mut unread = Vec::new();
        for (name, (log, run, outcome)) in names.iter().zip(&read) {
            logs.push(NamedLog { name, log, run });
            if let Err(error) = outcome {
                unread.push(format!("cannot read {name}: {error}"));
            }
        }
        Scan { diagnosis: self.engine.diagnose(&logs, &self.sources), unread }
    }

    /// What came before an error is kept.
    fn read_log(&self, path: &Path) -> (crate::log::Log, RunContext, io::Result<()>) {
        let mut reader = self.engine.reader();
        if path == STANDARD_INPUT {
            let outcome = files::feed(&mut reader, io::stdin());
            return (reader.finish(), RunContext::live(None), outcome);
        }
        let outcome =
            File::open(path).and_then(|file| files::feed(&mut reader, Counted { file, scanner: self }));
        (reader.finish(), RunContext::of_log(path), outcome)
    }

    fn read_notebook(&self, path: &Path) -> Result<Diagnosis> {
        let name = name_of(path);
        let unreadable = || format!("cannot read the notebook {name}");
        let json = files::read_text(path).with_context(unreadable)?;
        self.advance(json.len());
        let run = RunContext::of_log(path);
        let mut diagnosis = Diagnosis::default();
        for (cell, printed) in (1..).zip(Notebook::parse(&json).with_context(unreadable)?.outputs()) {
            let mut of_cell = self.engine.diagnose_text(&name, &printed, &run, &self.sources);
            for diagnostic in &mut of_cell.diagnostics {
                diagnostic.place.cell = Some(cell);
            }
            diagnosis.append(of_cell);
        }
        Ok(diagnosis)
    }

    fn advance(&self, bytes: usize) {
        let done = self.bytes_read.fetch_add(bytes as u64, Ordering::Relaxed) + bytes as u64;
        // While another thread is reporting, this one has nothing to add.
        if let Ok(mut on_progress) = self.on_progress.try_lock() {
            on_progress(done, self.total_bytes);
        }
    }
}

/// A file that counts towards the progress as it is read.
struct Counted<'a, 'b> {
    file: File,
    scanner: &'a Scanner<'b>,
}

impl io::Read for Counted<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.scanner.advance(length);
        Ok(length)
    }
}

fn name_of(path: &Path) -> String {
    path.display().to_string()
}

fn is_notebook(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb"))
}
