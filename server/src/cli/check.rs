//! `torchmedic check`

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::output::{self, Format};
use crate::base::position::{Position, Span};
use crate::host::text_file::TextFile;
use crate::host::walk;
use crate::lint::{self, Pitfall};
use crate::python::cells::Cells;
use crate::python::notebook::Notebook;
use crate::workspace::{Diagnosis, Engine, Place};

const STANDARD_INPUT: &str = "-";
/// Fixes that touch each other wait for a later round. What is left after the last is reported.
const MAX_FIX_ROUNDS: usize = 20;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Python files, notebooks and folders; `-` reads standard input
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// Apply the fixes that are safe, then report what is left
    #[arg(long)]
    fix: bool,
}

pub(super) fn run(Arguments { paths, fix }: Arguments, format: Format) -> Result<ExitCode> {
    if fix && paths.iter().any(|path| path == Path::new(STANDARD_INPUT)) {
        bail!("--fix cannot change standard input; name the file");
    }
    let engine = super::load_engine();
    let mut check = Check { engine: &engine, fix, diagnosis: Diagnosis::default(), fixable: 0, failed: 0 };
    paths.iter().for_each(|path| check.add(path));
    if format == Format::Json || check.failed == 0 || !check.diagnosis.diagnostics.is_empty() {
        output::print_diagnosis(&check.diagnosis, format)?;
    }
    if format == Format::Text && !fix && check.fixable > 0 {
        output::print(&format!("`--fix` can correct {}.", check.fixable))?;
    }
    Ok(output::exit_code(&check.diagnosis, check.failed))
}

struct Check<'a> {
    engine: &'a Engine,
    fix: bool,
    diagnosis: Diagnosis,
    fixable: usize,
    failed: usize,
}

impl Check<'_> {
    fn add(&mut self, path: &Path) {
        if !path.is_dir() {
            let result = self.add_file(path);
            return self.note(result);
        }
        let is_python = |file: &PathBuf| ["py", "pyw", "ipynb"].iter().any(|it| has_extension(file, it));
        let found: Vec<_> =
            walk::all_files(path).filter(|file| file.as_ref().map_or(true, is_python)).collect();
        if found.is_empty() {
            self.diagnosis.notices.push(format!("{}: no Python file or notebook here", path.display()));
        }
        for file in found {
            let result = file.map_err(Into::into).and_then(|file| self.add_file(&file));
            self.note(result);
        }
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let name = path.display().to_string();
        let file = if name == STANDARD_INPUT {
            TextFile::from_reader(io::stdin().lock())
        } else {
            TextFile::read(path)
        };
        let file = file.with_context(|| format!("cannot read {name}"))?;
        let notebook = has_extension(path, "ipynb").then(|| Notebook::parse(&file.text)).transpose();
        let notebook = notebook.with_context(|| format!("cannot read the notebook {name}"))?;
        let mut cells = notebook.as_ref().map_or_else(|| Cells::script(&file.text), Notebook::cells);

        let mut report = lint::report(cells.source());
        let mut result = Ok(());
        if let Some((fixed, count)) = self.fixed(&cells, &report.pitfalls) {
            let text = notebook.as_ref().map_or_else(|| Ok(fixed.source().to_owned()), |it| it.with(&fixed));
            result =
                text.and_then(|text| file.replace(path, &text)).with_context(|| format!("cannot fix {name}"));
            if result.is_ok() {
                self.diagnosis.notices.push(format!("{name}: fixed {count}"));
                (report, cells) = (lint::report(fixed.source()), fixed);
            }
        }
        report.pitfalls.iter().for_each(|pitfall| self.keep(&name, &cells, pitfall));
        if let Some(offset) = report.first_unfinished {
            let place = cells.describe(offset);
            self.diagnosis
                .notices
                .push(format!("{name}:{place}: cannot parse this, so the code around it was not checked"));
        }
        result
    }

    /// The code after its fixes, and their number; `None` if there is nothing to change.
    fn fixed(&self, cells: &Cells, pitfalls: &[Pitfall]) -> Option<(Cells, usize)> {
        let fix_once = |cells: &Cells, pitfalls: &[Pitfall]| {
            let wanted =
                pitfalls.iter().filter(|it| !self.engine.settings.mute.iter().any(|id| id == it.card));
            cells.with_fixes(wanted.filter_map(|pitfall| pitfall.fix.as_ref()))
        };
        let (mut cells, mut count) = fix_once(cells, if self.fix { pitfalls } else { &[] })?;
        for _ in 1..MAX_FIX_ROUNDS {
            let Some((next, more)) = fix_once(&cells, &lint::check(cells.source())) else { break };
            (cells, count) = (next, count + more);
        }
        Some((cells, count))
    }

    fn keep(&mut self, name: &str, cells: &Cells, pitfall: &Pitfall) {
        let cell = cells.at(pitfall.range.start);
        let range =
            pitfall.range.start - cell.range.start..pitfall.range.end.min(cell.range.end) - cell.range.start;
        let position = |offset| Position::START.advanced(cells.text(cell).as_bytes(), offset);
        let span = Span { start: position(range.start), end: position(range.end) };
        let place = Place { cell: cell.number, ..Place::new(name, span) };
        if let Some(diagnostic) = self.engine.diagnostic_of_card(pitfall.card, &pitfall.message, place) {
            self.diagnosis.diagnostics.push(diagnostic);
            self.fixable += usize::from(pitfall.fix.is_some());
        }
    }

    fn note(&mut self, result: Result<()>) {
        if let Err(error) = result {
            output::complain(&format!("{error:#}"));
            self.failed += 1;
        }
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
