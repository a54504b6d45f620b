//! `torchmedic scan`

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::output::{self, Format};
use crate::host::files;
use crate::log::Log;
use crate::python::outputs;
use crate::workspace::engine::{Diagnosis, Engine};

const STANDARD_INPUT: &str = "-";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Logs, folders of logs and notebooks; `-` or nothing reads standard input
    paths: Vec<PathBuf>,
    /// Keep reading as the logs grow, and report each failure as it appears
    #[arg(long, short)]
    follow: bool,
}

pub(super) fn run(Arguments { mut paths, follow }: Arguments, format: Format) -> Result<ExitCode> {
    if paths.is_empty() {
        if io::stdin().is_terminal() {
            bail!("name a log or a folder, or give `-` to paste one");
        }
        paths.push(STANDARD_INPUT.into());
    }
    let engine = super::load_engine();
    if follow {
        return super::follow::run(&engine, &paths, format);
    }
    let mut scan = Scan { engine: &engine, diagnosis: Diagnosis::default(), logs: Vec::new(), unread: 0 };
    paths.iter().for_each(|path| scan.add(path));
    scan.diagnose_logs();
    if format == Format::Json || scan.unread == 0 || !scan.diagnosis.findings.is_empty() {
        // A reader that left early, such as `head`, does not change the verdict.
        match output::print_diagnosis(&scan.diagnosis, format) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            result => result?,
        }
    }
    Ok(output::exit_code(&scan.diagnosis.findings, scan.unread))
}

struct Scan<'a> {
    engine: &'a Engine,
    diagnosis: Diagnosis,
    /// Held back, since they may be the logs of one job.
    logs: Vec<(String, Log)>,
    unread: usize,
}

impl Scan<'_> {
    fn add(&mut self, path: &Path) {
        if !path.is_dir() {
            let result = self.add_file(path);
            return self.note(result);
        }
        let is_wanted = |file: &PathBuf| files::is_named_like_a_log(file) || is_notebook(file);
        let found: Vec<_> = files::walk(path).filter(|file| file.as_ref().map_or(true, is_wanted)).collect();
        if found.is_empty() {
            let notice =
                format!("{}: no file here is named like a log; name the files to scan", path.display());
            self.diagnosis.notices.push(notice);
        }
        for file in found {
            let result = file.map_err(Into::into).and_then(|file| self.add_file(&file));
            self.note(result);
        }
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let name = path.display().to_string();
        if is_notebook(path) {
            return self
                .add_notebook(path, &name)
                .with_context(|| format!("cannot read the notebook {name}"));
        }
        let mut reader = self.engine.reader();
        let result = if name == STANDARD_INPUT {
            files::feed(&mut reader, io::stdin())
        } else {
            File::open(path).and_then(|file| files::feed(&mut reader, file))
        };
        self.logs.push((name.clone(), reader.finish()));
        result.with_context(|| format!("cannot read {name}"))
    }

    fn add_notebook(&mut self, path: &Path, name: &str) -> Result<()> {
        self.diagnose_logs();
        for (cell, printed) in (1..).zip(outputs::cell_outputs(&files::read_text(path)?)?) {
            let mut diagnosis = self.engine.diagnose_text(name, &printed);
            diagnosis.findings.iter_mut().for_each(|finding| finding.cell = Some(cell));
            self.keep(diagnosis);
        }
        Ok(())
    }

    fn diagnose_logs(&mut self) {
        let logs = std::mem::take(&mut self.logs);
        let named: Vec<(&str, &Log)> = logs.iter().map(|(name, log)| (name.as_str(), log)).collect();
        self.keep(self.engine.diagnose(&named));
    }

    fn keep(&mut self, diagnosis: Diagnosis) {
        self.diagnosis.findings.extend(diagnosis.findings);
        self.diagnosis.notices.extend(diagnosis.notices);
    }

    fn note(&mut self, result: Result<()>) {
        if let Err(error) = result {
            output::complain(&format!("{error:#}"));
            self.unread += 1;
        }
    }
}

fn is_notebook(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb"))
}
