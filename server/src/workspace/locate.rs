//! Finds on this machine the file and the line that a traceback names. In doubt it finds none.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::diagnostic::{FileKey, Site, file_name};
use super::engine::RunContext;
use super::sources::Sources;
use crate::base::pattern::pattern;
use crate::base::text::Text;
use crate::host::files::normalised;
use crate::host::watch::Stamp;
use crate::log::Frame;
use crate::triage::Failure;

/// Tracebacks cut or wrap long lines, so code of this length need only be how its line starts.
const LONG_CODE: usize = 40;
const MAX_LOCATED_FRAMES: usize = 50;

pub(super) struct Locator<'a> {
    pub(super) sources: &'a Sources,
    pub(super) path_map: &'a BTreeMap<String, PathBuf>,
    pub(super) run: &'a RunContext,
}

#[derive(Default)]
pub(super) struct LocatedTraceback {
    /// From the source line outwards, as far as each line was found.
    pub(super) sites: Vec<Site>,
    pub(super) entry_file: Option<FileKey>,
    /// Innermost first.
    pub(super) user_files: Vec<FileKey>,
}

enum Located {
    Line(Site),
    /// The file is here, but the traceback's code is not in it.
    FileOnly(FileKey),
    Nowhere,
}

impl Located {
    fn file(&self) -> Option<&FileKey> {
        match self {
            Self::Line(site) => Some(&site.file),
            Self::FileOnly(file) => Some(file),
            Self::Nowhere => None,
        }
    }
}

impl Locator<'_> {
    pub(super) fn locate_traceback(&self, failure: &Failure) -> LocatedTraceback {
        let mut traceback = LocatedTraceback::default();
        let source = failure.source.as_ref().map(|source| &source.frame);
        let stack = failure.stack.iter().rev().filter(|frame| frame.is_users).map(|frame| &frame.frame);
        let mut seen = HashSet::new();
        let frames = source.into_iter().chain(stack).filter(|frame| seen.insert((&frame.path, frame.line)));
        let mut is_unbroken = source.is_some();
        for frame in frames.take(MAX_LOCATED_FRAMES) {
            let located = self.locate(frame);
            if let Some(file) = located.file() {
                if !traceback.user_files.contains(file) {
                    traceback.user_files.push(file.clone());
                }
                if failure.entry_script.as_ref() == Some(&frame.path) {
                    traceback.entry_file = Some(file.clone());
                }
            }
            match located {
                Located::Line(site) if is_unbroken => traceback.sites.push(site),
                _ => is_unbroken = false,
            }
        }
        traceback
    }

    fn locate(&self, frame: &Frame) -> Located {
        let path = frame.path.replace('\\', "/");
        if pattern!(r"^(?:Cell |Input )?In ?\[|ipykernel_\d+/|^<ipython-input-").is_match(&path) {
            return self.in_notebook(frame).map_or(Located::Nowhere, Located::Line);
        }
        if let Some(mapped) = self.mapped(&path) {
            return self.in_file(&mapped, frame);
        }
        let Some(literal) = self.literal(&path) else { return self.by_suffix(&path, frame) };
        if let Some(known) = self.spelling_in_project(&literal) {
            return self.in_file(known, frame);
        }
        // A job may run from a copy of the project, or belong to another project that has a like line.
        match self.by_suffix(&path, frame) {
            Located::Line(twin) if is_on_its_line(&twin, frame) => Located::Line(twin),
            _ => self.in_file(&literal, frame),
        }
    }

    fn in_file(&self, path: &Path, frame: &Frame) -> Located {
        let file = FileKey::Path(path.to_owned());
        let Some(text) = self.sources.text(&file) else { return Located::Nowhere };
        let line = if frame.code.is_empty() {
            self.named_line(path, &text, frame)
        } else {
            line_of_code(&text, frame)
        };
        match line {
            Some(line) => Located::Line(Site { file, text, line }),
            None => Located::FileOnly(file),
        }
    }

    /// With no code to compare, only a file that has not changed since can be trusted.
    fn named_line(&self, path: &Path, text: &Text, frame: &Frame) -> Option<usize> {
        let line = (frame.line as usize).checked_sub(1)?;
        let is_unchanged = Stamp::of_file(path)?.modified <= self.run.written;
        (is_unchanged && !text.line(line).trim().is_empty()).then_some(line)
    }

    fn in_notebook(&self, frame: &Frame) -> Option<Site> {
        let running = self.run.cell.as_ref()?;
        let in_cell = |cell: &FileKey| {
            let text = self.sources.text(cell)?;
            Some(Site { file: cell.clone(), line: line_of_code(&text, frame)?, text })
        };
        if let Some(site) = in_cell(running)
            && is_on_its_line(&site, frame)
        {
            return Some(site);
        }
        let cells = self.sources.notebooks.values().find(|cells| cells.contains(running))?;
        the_only(cells.iter().filter_map(in_cell))
    }

    /// By the longest folder of `path_map` that fits.
    fn mapped(&self, path: &str) -> Option<PathBuf> {
        let fitting = self.path_map.iter().filter_map(|(there, here)| {
            let rest = Path::new(path).strip_prefix(there.replace('\\', "/")).ok()?;
            Some((rest, here))
        });
        let (rest, here) = fitting.min_by_key(|(rest, _)| rest.as_os_str().len())?;
        Some(normalised(&here.join(rest)))
    }

    /// The file that the path names as it stands. A log often lies below the folder that its job ran in.
    fn literal(&self, path: &str) -> Option<PathBuf> {
        let folder = self.run.folder.as_ref().or(self.sources.roots.first());
        let starts = folder.into_iter().flat_map(|folder| folder.ancestors());
        let mut meanings = starts.map(|start| normalised(&start.join(path))).chain([PathBuf::from(path)]);
        meanings.find(|meaning| meaning.is_absolute() && meaning.is_file())
    }

    /// Python may have reached the file through a link and the editor not, or the other way round.
    fn spelling_in_project<'a>(&'a self, file: &'a Path) -> Option<&'a Path> {
        let name = file.file_name()?;
        if let Some(open) = same_file(file, self.sources.open_namesakes(name)) {
            return Some(open);
        }
        if self.sources.is_in_project(file) {
            return Some(file);
        }
        same_file(file, self.sources.listed_namesakes(name)?)
    }

    fn by_suffix(&self, path: &str, frame: &Frame) -> Located {
        if frame.code.is_empty() {
            return Located::Nowhere;
        }
        let mut candidates: Vec<Located> =
            self.with_longest_suffix(path).into_iter().map(|file| self.in_file(file, frame)).collect();
        if candidates.len() > 1 {
            candidates.retain(|candidate| matches!(candidate, Located::Line(_)));
        }
        the_only(candidates.into_iter()).unwrap_or(Located::Nowhere)
    }

    /// The known files whose paths end most like `path`.
    fn with_longest_suffix(&self, path: &str) -> Vec<&Path> {
        let name = OsStr::new(file_name(path));
        let Some(mut known) = self.sources.listed_namesakes(name) else { return Vec::new() };
        known.extend(self.sources.open_namesakes(name));
        known.sort();
        known.dedup();
        let shared_parts = |file: &&Path| {
            file.iter().rev().zip(path.rsplit('/')).take_while(|(own, part)| own == part).count()
        };
        let longest = known.iter().map(shared_parts).max();
        known.retain(|file| Some(shared_parts(file)) == longest);
        known
    }
}

/// The line that the traceback names if the code is there, or else the one line that it has moved to.
fn line_of_code(text: &Text, frame: &Frame) -> Option<usize> {
    let code = squeezed(frame.code.trim_end_matches('…'));
    if code.is_empty() {
        return None;
    }
    let may_be_cut = frame.code.len() >= LONG_CODE || frame.code.ends_with('…');
    if let Some(named) = (frame.line as usize).checked_sub(1) {
        let line = squeezed(text.line(named));
        if line == code || (may_be_cut && line.starts_with(&code)) {
            return Some(named);
        }
    }
    the_only((0..text.line_count()).filter(|&index| squeezed(text.line(index)) == code))
}

fn squeezed(code: &str) -> String {
    code.trim_start_matches('\u{feff}').split_whitespace().collect()
}

fn is_on_its_line(site: &Site, frame: &Frame) -> bool {
    site.line + 1 == frame.line as usize
}

/// The one of `namesakes` that is this very file, spelled alike if there is a choice.
fn same_file<'a>(file: &Path, mut namesakes: Vec<&'a Path>) -> Option<&'a Path> {
    if namesakes.is_empty() {
        return None;
    }
    let real = file.canonicalize().ok()?;
    namesakes.retain(|other| other.canonicalize().is_ok_and(|other| other == real));
    namesakes.into_iter().min_by_key(|other| (*other != file, *other))
}

fn the_only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
