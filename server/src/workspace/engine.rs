//! The cards, settings and threads in force, and the one way from logs to diagnostics.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use dashmap::DashMap;

use super::diagnostic::{Diagnosis, Diagnostic, Explanation, FileKey, MatchKind, Place, Related, State};
use super::environment::Machine;
use super::locate::{LocatedTraceback, Locator};
use super::repair::add_repair;
use super::sources::Sources;
use super::uses_pytorch::uses_pytorch;
use crate::base::facts::Facts;
use crate::cards::{self, Card, Deck, Severity, Values};
use crate::host::files;
use crate::host::settings::{self, LoadedSettings, Settings};
use crate::host::watch::{Scope, Stamp};
use crate::log::{Log, Reader};
use crate::threads::{Forum, FoundThread};
use crate::triage::{self, Failure};

/// For each log; the first and the last half of this number are kept.
const MAX_FINDINGS: usize = 200;
const MAX_REMEMBERED_LOOKUPS: usize = 2000;
/// A checkout or a copy writes a log and its source in any order, but about together.
const WRITTEN_TOGETHER: Duration = Duration::from_secs(1);

pub(crate) struct Engine {
    pub(crate) settings: Settings,
    pub(crate) deck: Arc<Deck>,
    pub(crate) forum: Forum,
    pub(super) machine: Arc<Machine>,
    /// Settings and cards that could not be used, one line each.
    pub(crate) problems: Vec<String>,
    /// By message and cited threads, since the server diagnoses again at each keystroke.
    known_threads: DashMap<(String, Vec<u64>), Vec<FoundThread>>,
}

pub(crate) struct NamedLog<'a> {
    /// Its path as the user gave it, or the command that printed it.
    pub(crate) name: &'a str,
    pub(crate) log: &'a Log,
    pub(crate) run: &'a RunContext,
}

/// What is known of a run apart from its output.
#[derive(Clone, Debug)]
pub(crate) struct RunContext {
    /// Its working folder, or else the folder of its log.
    pub(crate) folder: Option<PathBuf>,
    /// The notebook cell that ran.
    pub(crate) cell: Option<FileKey>,
    /// The program that `run` started.
    pub(crate) program: Option<OsString>,
    /// When it last printed.
    pub(crate) written: SystemTime,
}

impl RunContext {
    /// For output that arrives as it is printed.
    pub(crate) fn live(folder: Option<PathBuf>) -> Self {
        Self { folder, cell: None, program: None, written: SystemTime::now() }
    }

    pub(crate) fn of_log(path: &Path) -> Self {
        Self::of_log_at(path, Stamp::of_file(path).map_or_else(SystemTime::now, |stamp| stamp.modified))
    }

    pub(super) fn of_log_at(path: &Path, written: SystemTime) -> Self {
        let absolute = std::path::absolute(path).ok().map(|path| files::normalised(&path));
        let folder = absolute.as_deref().and_then(Path::parent).map(Path::to_owned);
        Self { folder, cell: None, program: None, written }
    }
}

pub(super) fn was_saved_well_after(file: &FileKey, failure: SystemTime) -> bool {
    let stamp = file.path().and_then(Stamp::of_file);
    stamp.is_some_and(|stamp| stamp.modified > failure + WRITTEN_TOGETHER)
}

impl Engine {
    pub(crate) fn new(LoadedSettings { settings, mut problems, .. }: LoadedSettings) -> Self {
        let deck = Arc::new(Deck::new(own_cards(&settings, &mut problems)));
        for id in settings.mute.iter().chain(settings.severity.keys()) {
            if deck.get(id).is_none() {
                problems.push(format!("the settings name {id:?}, which is no card's id"));
            }
        }
        let forum = Forum::open(&settings::data_folder());
        Self { settings, deck, forum, machine: Arc::default(), problems, known_threads: DashMap::new() }
    }

    pub(crate) fn reader(&self) -> Reader {
        Reader::new(self.deck.clone())
    }

    /// The source in and below the current folder, for the commands of the shell.
    pub(crate) fn local_sources(&self) -> Sources {
        let Ok(here) = std::env::current_dir() else { return Sources::default() };
        let scope = Scope::new(std::slice::from_ref(&here), &self.settings, &mut Vec::new());
        Sources::on_demand(here, scope)
    }

    pub(crate) fn diagnose_text(
        &self,
        name: &str,
        text: &str,
        run: &RunContext,
        sources: &Sources,
    ) -> Diagnosis {
        let mut reader = self.reader();
        reader.feed(text.as_bytes());
        self.diagnose(&[NamedLog { name, log: &reader.finish(), run }], sources)
    }

    /// Logs whose names show them to be one job's get one cause between them.
    pub(crate) fn diagnose(&self, logs: &[NamedLog], sources: &Sources) -> Diagnosis {
        let mut diagnosis = Diagnosis::default();
        for NamedLog { name, log, .. } in logs {
            diagnosis.notices.extend(log.notices.iter().map(|notice| format!("{name}: {notice}")));
        }
        let named: Vec<(&str, &Log)> = logs.iter().map(|named| (named.name, named.log)).collect();
        for in_one_log in triage::failures(&named, &self.deck).chunk_by(|one, next| one.log == next.log) {
            let (first, rest) = in_one_log.split_at(in_one_log.len().min(MAX_FINDINGS / 2));
            let (left_out, last) = rest.split_at(rest.len().saturating_sub(MAX_FINDINGS / 2));
            if let Some(failure) = left_out.first() {
                let name = logs[failure.log].name;
                let count = left_out.len();
                let notice =
                    format!("{name}: more than {MAX_FINDINGS} findings; {count} in the middle were left out");
                diagnosis.notices.push(notice);
            }
            for failure in first.iter().chain(last) {
                diagnosis.diagnostics.extend(self.diagnostic(failure, logs, sources));
            }
        }
        diagnosis.notices.extend(sources.take_notices());
        tracing::debug!(logs = logs.len(), diagnostics = diagnosis.diagnostics.len(), "diagnosed");
        diagnosis
    }

    /// A diagnostic that its card alone explains, such as a pitfall; `None` if the card is muted.
    pub(crate) fn diagnostic_of_card(&self, id: &str, message: &str, place: Place) -> Option<Diagnostic> {
        let card = self.deck.get(id)?;
        let mut diagnostic = Diagnostic::new(message.to_owned(), self.severity(card, card.severity)?, place);
        diagnostic.threads = self.threads("", Some(card));
        diagnostic.explanation =
            Some(Explanation { card: card.clone(), values: Values::new(), kind: MatchKind::Exact });
        Some(diagnostic)
    }

    /// Makes later diagnostics see threads that have been stored since.
    pub(crate) fn forget_threads(&self) {
        self.known_threads.clear();
    }

    pub(super) fn threads(&self, message: &str, card: Option<&Card>) -> Vec<FoundThread> {
        let cited: Vec<u64> = card.iter().flat_map(|card| card.threads()).collect();
        let key = (message.to_owned(), cited);
        if let Some(known) = self.known_threads.get(&key) {
            return known.clone();
        }
        if self.known_threads.len() >= MAX_REMEMBERED_LOOKUPS {
            self.forget_threads();
        }
        let found = self.forum.threads_for(message, &key.1);
        self.known_threads.insert(key, found.clone());
        found
    }

    /// Adds to a failure what this machine knows of it; `None` if its card is muted.
    fn diagnostic(&self, failure: &Failure, logs: &[NamedLog], sources: &Sources) -> Option<Diagnostic> {
        let run = logs[failure.log].run;
        let mut failure = self.machine.informed(failure, &logs[failure.log], &self.deck);
        let locator = Locator { sources, path_map: &self.settings.path_map, run };
        let on_this_machine = locator.locate_traceback(&failure);
        if !failure.shows_pytorch && uses_pytorch(&on_this_machine.user_files, run.folder.as_deref(), sources)
        {
            failure.attribute_to_pytorch(&self.deck);
        }
        let mut diagnostic = as_logged(&failure, logs);
        place_on_this_machine(&mut diagnostic, &on_this_machine);
        add_repair(&mut diagnostic, &failure, &on_this_machine.sites, sources);

        if let Some(Explanation { card, .. }) = &diagnostic.explanation {
            let chosen = self.severity(card, diagnostic.severity)?;
            if diagnostic.state != State::Earlier {
                diagnostic.severity = chosen;
            }
        } else if failure.shows_pytorch {
            diagnostic.explanation = self.closest_card(&diagnostic.message);
        }
        diagnostic.threads = self.threads(&diagnostic.message, diagnostic.card());
        Some(diagnostic)
    }

    fn closest_card(&self, message: &str) -> Option<Explanation> {
        let card = self.deck.similar(message)?;
        if self.settings.mute.contains(&card.id) {
            return None;
        }
        Some(Explanation { card: card.clone(), values: Values::new(), kind: MatchKind::Possible })
    }

    /// `None` if the card is muted.
    fn severity(&self, card: &Card, default: Severity) -> Option<Severity> {
        if self.settings.mute.contains(&card.id) {
            return None;
        }
        Some(self.settings.severity.get(&card.id).copied().unwrap_or(default))
    }
}

/// The failure as its logs alone show it.
fn as_logged(failure: &Failure, logs: &[NamedLog]) -> Diagnostic {
    let NamedLog { name, run, .. } = logs[failure.log];
    let place =
        Place { extents: failure.extents.clone(), written: run.written, ..Place::new(name, failure.span) };
    let related = failure.related.iter().map(|related| Related {
        name: logs[related.log].name.to_owned(),
        span: related.span,
        message: related.message.clone(),
    });
    let explanation = failure.matched.as_ref().map(|matched| Explanation {
        card: matched.card.clone(),
        values: matched.values.clone(),
        kind: MatchKind::Exact,
    });
    Diagnostic {
        state: if failure.earlier { State::Earlier } else { State::Current },
        survived: failure.survived,
        explanation,
        facts: failure.facts.clone(),
        source: failure.source.clone(),
        entry_script: failure.entry_script.clone(),
        ranks: failure.ranks.clone(),
        stops: failure.stops.clone(),
        related: related.collect(),
        ..Diagnostic::new(failure.message.clone(), failure.severity, place)
    }
}

fn place_on_this_machine(diagnostic: &mut Diagnostic, traceback: &LocatedTraceback) {
    let changed =
        traceback.user_files.iter().find(|file| was_saved_well_after(file, diagnostic.place.written));
    if let (State::Current, Some(changed)) = (&diagnostic.state, changed) {
        diagnostic.state = State::Changed(changed.clone());
    }
    diagnostic.site = traceback.sites.first().cloned();
    diagnostic.entry_file = traceback.entry_file.clone();
    diagnostic.user_files = traceback.user_files.clone();
}

/// The team's cards that can be used. The first folder to define an id wins.
fn own_cards(settings: &Settings, problems: &mut Vec<String>) -> Vec<Card> {
    let mut own: Vec<Card> = Vec::new();
    for folder in &settings.card_folders {
        for (path, card) in files::read_cards(folder, problems) {
            match cards::fill(&card, &Values::new(), &Facts::default()) {
                Err(error) => problems.push(format!("{}:{error}", path.display())),
                Ok(_) if own.iter().any(|earlier| earlier.id == card.id) => {}
                Ok(_) => own.push(card),
            }
        }
    }
    own
}
