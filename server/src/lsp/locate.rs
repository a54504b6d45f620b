//! Finds on this machine the source line that a traceback names. In doubt it finds none.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use tower_lsp::lsp_types::Url;

use super::config::Config;
use super::document::Document;
use super::from_proto;
use super::mark::Mark;
use super::text::{LineEnds, Text};
use crate::base::pattern::pattern;
use crate::host::files;
use crate::host::watch::Stamp;
use crate::render::SourceLine;

/// Tracebacks cut or wrap long lines, so code of this length need only be how its line starts.
const LONG_CODE: usize = 40;
/// A traceback can name any file, and no source file is this large.
pub(super) const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// What is known of the run that printed the traceback.
#[derive(Clone, Debug)]
pub(super) struct Run {
    /// Its working folder, or else the folder of its log.
    pub(super) folder: Option<PathBuf>,
    pub(super) cell: Option<Url>,
    pub(super) written: SystemTime,
}

pub(super) struct Locator<'a> {
    pub(super) config: &'a Config,
    pub(super) documents: &'a HashMap<Url, Document>,
    pub(super) notebooks: &'a HashMap<Url, Vec<Url>>,
    /// The Python files of the workspace, once they have all been listed.
    pub(super) sources: Option<&'a [PathBuf]>,
    /// Collects the files that were passed over for their size.
    pub(super) too_large: RefCell<Vec<PathBuf>>,
}

impl Locator<'_> {
    pub(super) fn mark(&self, source: &SourceLine, run: &Run) -> Option<Mark> {
        let path = source.path.replace('\\', "/");
        if pattern!(r"^(?:Cell |Input )?In ?\[|ipykernel_\d+/|^<ipython-input-").is_match(&path) {
            return self.in_notebook(source, run.cell.as_ref()?);
        }
        let in_file = |path: &Path| {
            let mark = self.open(&Url::from_file_path(path).ok()?)?;
            if !source.code.is_empty() {
                return on_the_code(mark, source);
            }
            // With no code to compare, only a file that has not changed since can be trusted.
            let is_unchanged = Stamp::of_file(path).is_some_and(|stamp| stamp.modified <= run.written);
            let line = (source.line as usize).checked_sub(1)?;
            (is_unchanged && !mark.text.line(line).trim().is_empty()).then_some(Mark { line, ..mark })
        };
        if let Some(mapped) = self.mapped(&path) {
            return in_file(&mapped);
        }
        let roots = &self.config.roots;
        let is_in_workspace = |path: &PathBuf| roots.iter().any(|root| path.starts_with(root));
        // A log often lies below the folder that its job ran in.
        let starts = run.folder.iter().chain(roots.first()).take(1).flat_map(|folder| folder.ancestors());
        let mut meanings = starts.map(|start| normalised(&start.join(&path))).chain([PathBuf::from(&path)]);
        let literal = meanings.find(|path| path.is_absolute() && path.is_file());
        if let Some(file) = &literal {
            // Python may have reached the file through a link and the editor not, or the other way round.
            let known = spelling_of(file, self.open_files())
                .or(Some(file).filter(|file| is_in_workspace(file)))
                .or_else(|| spelling_of(file, self.sources?.iter()));
            if let Some(file) = known {
                return in_file(file);
            }
        }
        let twins = self.with_longest_suffix(&path)?.into_iter().filter(|_| !source.code.is_empty());
        let twin = the_only(twins.filter_map(in_file));
        let Some(outside) = literal else { return twin };
        // A job may run from a copy of the workspace, or belong to another project that has a like line.
        twin.filter(|twin| twin.line + 1 == source.line as usize).or_else(|| in_file(&outside))
    }

    fn in_notebook(&self, source: &SourceLine, running: &Url) -> Option<Mark> {
        let cells = self.notebooks.values().find(|cells| cells.contains(running));
        let in_cell = |cell| on_the_code(self.open(cell)?, source);
        let is_on_its_line = |mark: &Mark| mark.line + 1 == source.line as usize;
        in_cell(running).filter(is_on_its_line).or_else(|| the_only(cells?.iter().filter_map(in_cell)))
    }

    fn mapped(&self, path: &str) -> Option<PathBuf> {
        let fitting = self.config.engine.settings.path_map.iter().filter_map(|(there, here)| {
            Some((Path::new(path).strip_prefix(there.replace('\\', "/")).ok()?, here))
        });
        fitting
            .min_by_key(|(rest, _)| rest.as_os_str().len())
            .map(|(rest, here)| normalised(&here.join(rest)))
    }

    /// The known files whose paths end most like `path`.
    fn with_longest_suffix(&self, path: &str) -> Option<Vec<&Path>> {
        let shared = |file: &Path| {
            file.iter().rev().zip(path.rsplit('/')).take_while(|(own, part)| own == part).count()
        };
        let known = self.sources?.iter().chain(self.open_files()).map(|file| (shared(file), file.as_path()));
        let mut known: Vec<(usize, &Path)> = known.filter(|&(shared, _)| shared > 0).collect();
        known.sort();
        known.dedup();
        let longest = known.last().map(|&(shared, _)| shared);
        Some(known.into_iter().filter(|&(shared, _)| Some(shared) == longest).map(|(_, file)| file).collect())
    }

    fn open_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.documents.values().filter_map(|document| document.path.as_ref())
    }

    /// A mark on the first line of the client's text, or else of the file.
    fn open(&self, uri: &Url) -> Option<Mark> {
        let uri = from_proto::key(uri);
        let (text, stamp) = match self.documents.get(&uri) {
            Some(document) => (document.text.clone(), None),
            None => {
                let path = from_proto::path(&uri)?;
                if Stamp::of_file(&path)?.length > MAX_SOURCE_BYTES {
                    self.too_large.borrow_mut().push(path);
                    return None;
                }
                read_source(&path).map(|(text, stamp)| (text, Some(stamp)))?
            }
        };
        Some(Mark { uri, text, line: 0, stamp })
    }
}

/// False of the copies that builds and experiment trackers keep, which would make every suffix ambiguous.
pub(super) fn is_original(source: &Path, roots: &[PathBuf]) -> bool {
    let is_for_copies = |name| ["wandb", "mlruns", "build"].iter().any(|folder| name == *folder);
    roots.iter().filter_map(|root| source.strip_prefix(root).ok()).any(|rest| !rest.iter().any(is_for_copies))
}

pub(super) fn read_source(path: &Path) -> Option<(Arc<Text>, Stamp)> {
    let stamp = Stamp::of_file(path).filter(|stamp| stamp.length <= MAX_SOURCE_BYTES)?;
    Some((Arc::new(Text::new(files::read_text(path).ok()?, LineEnds::FeedOrReturn)), stamp))
}

/// On the line that the traceback names if the code is there, or else on the one line that it has moved to.
fn on_the_code(mark: Mark, source: &SourceLine) -> Option<Mark> {
    let squeezed = |code: &str| code.split_whitespace().collect::<String>();
    let code = squeezed(source.code.trim_end_matches('…'));
    let may_be_cut = source.code.len() >= LONG_CODE || source.code.ends_with('…');
    let has_the_code = |&index: &usize| {
        let line = squeezed(mark.text.line(index));
        !code.is_empty() && (line == code || (may_be_cut && line.starts_with(&code)))
    };
    let named = (source.line as usize).checked_sub(1).filter(has_the_code);
    let is_whole = |&index: &usize| squeezed(mark.text.line(index)) == code && !code.is_empty();
    let line = named.or_else(|| the_only((0..mark.text.line_count()).filter(is_whole)))?;
    Some(Mark { line, ..mark })
}

/// The one of `known` that is this very file, spelled alike if there is a choice.
fn spelling_of<'a>(file: &Path, known: impl Iterator<Item = &'a PathBuf>) -> Option<&'a PathBuf> {
    let real = file.canonicalize().ok()?;
    let namesakes = known.filter(|other| other.file_name() == file.file_name());
    let same = namesakes.filter(|other| other.canonicalize().is_ok_and(|other| other == real));
    same.min_by_key(|other| (*other != file, *other))
}

fn the_only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Without `..`, and without resolving links, which the editor does not resolve either.
fn normalised(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, component| {
        match component {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(component),
        }
        path
    })
}
