//! Joins the parts for the two shells: cards, settings and forum in, findings out.

use std::ops::Range;

use std::sync::Arc;

use dashmap::DashMap;

use crate::base::facts::Facts;
use crate::base::markdown;
use crate::cards::{Card, Deck, Severity, Values};
use crate::host::files;
use crate::host::settings::{self, LoadedSettings, Settings};
use crate::log::{Log, Position, Reader, Span};
use crate::render::{self, Advice, Finding, MatchKind};
use crate::threads::{Forum, Resolution};
use crate::triage::{self, Failure};

/// For each log; the first and the last half of this number are kept.
const MAX_FINDINGS: usize = 200;
const MAX_REMEMBERED_LOOKUPS: usize = 2000;

pub(crate) struct Engine {
    pub(crate) settings: Settings,
    pub(crate) deck: Arc<Deck>,
    pub(crate) forum: Forum,
    /// Settings and cards that could not be used, one line each.
    pub(crate) problems: Vec<String>,
    /// By message and cited threads, since the server diagnoses again at each keystroke.
    known_threads: DashMap<(String, Vec<u64>), Vec<Resolution>>,
}

#[derive(Debug, Default, serde::Serialize)]
pub(crate) struct Diagnosis {
    pub(crate) findings: Vec<Finding>,
    /// One line for each limit that was reached.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<String>,
}

impl Engine {
    pub(crate) fn new(LoadedSettings { settings, mut problems, .. }: LoadedSettings) -> Self {
        let mut own: Vec<Card> = Vec::new();
        for folder in &settings.card_folders {
            for (path, card) in files::read_cards(folder, &mut problems) {
                match crate::cards::fill(&card, &Values::new(), &Facts::default()) {
                    Err(error) => problems.push(format!("{}:{error}", path.display())),
                    Ok(_) if own.iter().any(|earlier| earlier.id == card.id) => {}
                    Ok(_) => own.push(card),
                }
            }
        }
        let deck = Arc::new(Deck::new(own));
        let unknown =
            settings.mute.iter().chain(settings.severity.keys()).filter(|id| deck.get(id).is_none());
        problems.extend(unknown.map(|id| format!("the settings name {id:?}, which is no card's id")));
        Self {
            settings,
            deck,
            forum: Forum::open(&settings::data_folder()),
            problems,
            known_threads: DashMap::new(),
        }
    }

    pub(crate) fn reader(&self) -> Reader {
        Reader::new(self.deck.clone())
    }

    pub(crate) fn diagnose_text(&self, name: &str, text: &str) -> Diagnosis {
        let mut reader = self.reader();
        reader.feed(text.as_bytes());
        self.diagnose(&[(name, &reader.finish())])
    }

    /// Takes each log with its path. Logs whose paths show them to be one job's get one cause between them.
    pub(crate) fn diagnose(&self, logs: &[(&str, &Log)]) -> Diagnosis {
        let names: Vec<&str> = logs.iter().map(|(path, _)| *path).collect();
        let of_log = |(path, log): &(&str, &Log)| {
            log.notices.iter().map(|notice| format!("{path}: {notice}")).collect::<Vec<_>>()
        };
        let mut notices: Vec<String> = logs.iter().flat_map(of_log).collect();
        let mut findings = Vec::new();
        for in_one_log in triage::failures(logs, &self.deck).chunk_by(|one, next| one.log == next.log) {
            let (first, rest) = in_one_log.split_at(in_one_log.len().min(MAX_FINDINGS / 2));
            let (left_out, last) = rest.split_at(rest.len().saturating_sub(MAX_FINDINGS / 2));
            if let Some(failure) = left_out.first() {
                let (path, count) = (names[failure.log], left_out.len());
                notices.push(format!(
                    "{path}: more than {MAX_FINDINGS} findings; {count} in the middle were left out"
                ));
            }
            findings
                .extend(first.iter().chain(last).filter_map(|failure| self.advise(failure.clone(), &names)));
        }
        Diagnosis { findings, notices }
    }

    /// The finding for a mistake at `range` in a source file; `None` if its card is muted.
    pub(crate) fn source_finding(
        &self,
        path: &str,
        source: &str,
        card: &str,
        range: Range<usize>,
        message: &str,
    ) -> Option<Finding> {
        let card = self.deck.get(card)?;
        let severity = self.severity(card, card.severity)?;
        let position = |offset| Position::START.advanced(source.as_bytes(), offset);
        let span = Span { start: position(range.start), end: position(range.end) };
        let Advice { markdown: advice, links } = self.explain(card, &Values::new());
        Some(Finding {
            path: path.to_owned(),
            line: span.start.line,
            end_line: span.end.line,
            severity,
            message: markdown::printable(message),
            card: Some(card.id.clone()),
            title: Some(card.title.clone()),
            advice,
            links,
            source: None,
            match_kind: Some(MatchKind::Exact),
            earlier: false,
            cell: None,
            ranks: Vec::new(),
            related: Vec::new(),
            span,
            extents: vec![span],
        })
    }

    pub(crate) fn explain(&self, card: &Card, values: &Values) -> Advice {
        render::for_card(card, values, &self.threads("", Some(card)))
    }

    /// The cards and threads for plain words, an error or a pasted log, best first.
    pub(crate) fn search(&self, query: &str, limit: usize) -> (Vec<&Card>, Vec<Resolution>) {
        let mut reader = self.reader();
        reader.feed(query.as_bytes());
        let failures = triage::failures(&[("", &reader.finish())], &self.deck);
        let failure = failures.iter().min_by_key(|failure| failure.severity);
        // Of a pasted log, what to look for is the message of its cause.
        let words = failure.filter(|_| query.trim().contains('\n')).map_or(query, |failure| &failure.message);
        let exact = failure.and_then(|failure| self.deck.get(&failure.matched.as_ref()?.card.id));
        let alike =
            self.deck.search(words).into_iter().filter(|card| exact.is_none_or(|exact| exact.id != card.id));
        (exact.into_iter().chain(alike).map(Arc::as_ref).collect(), self.forum.search(words, limit))
    }

    /// Makes later findings see threads that have been stored since.
    pub(crate) fn forget_threads(&self) {
        self.known_threads.clear();
    }

    fn advise(&self, mut failure: Failure, paths: &[&str]) -> Option<Finding> {
        let exact = failure.matched.as_ref().map(|matched| matched.card.clone());
        let similar = if exact.is_none() { self.deck.similar(&failure.message) } else { None };
        if let Some(card) = &exact {
            let chosen = self.severity(card, failure.severity)?;
            failure.severity = if failure.earlier { failure.severity } else { chosen };
        }
        let similar = similar.map(Arc::as_ref).filter(|card| !self.settings.mute.contains(&card.id));
        let threads = self.threads(&failure.message, exact.as_deref().or(similar));
        Some(render::finding(failure, similar, &threads, paths))
    }

    /// `None` if the card is muted.
    fn severity(&self, card: &Card, default: Severity) -> Option<Severity> {
        let is_muted = self.settings.mute.contains(&card.id);
        (!is_muted).then(|| self.settings.severity.get(&card.id).copied().unwrap_or(default))
    }

    fn threads(&self, message: &str, card: Option<&Card>) -> Vec<Resolution> {
        let key = (message.to_owned(), card.iter().flat_map(|card| card.threads()).collect::<Vec<_>>());
        if let Some(known) = self.known_threads.get(&key) {
            return known.clone();
        }
        if self.known_threads.len() >= MAX_REMEMBERED_LOOKUPS {
            self.forget_threads();
        }
        let found = self.forum.resolutions(message, &key.1);
        self.known_threads.insert(key, found.clone());
        found
    }
}
