//! The output of a terminal command, a notebook cell or a debug session. None of it reaches the disk.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::annotation::Annotation;
use crate::host::watch;
use crate::log::{Log, Reader};
use crate::triage::{self, Program};
use crate::workspace::{Engine, FileKey, NamedLog, RunContext, Sources, State};

pub(super) const MAX_STREAMS: usize = 500;

#[derive(Default)]
pub(crate) struct StreamStart {
    pub(crate) id: String,
    pub(crate) command: Option<String>,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) cell: Option<FileKey>,
}

pub(super) struct Stream {
    pub(super) start: StreamStart,
    pub(super) program: Option<Program>,
    reader: Reader,
    /// Provisional text after what the reader has had.
    tail: String,
    last_append: SystemTime,
    pub(super) has_ended: bool,
    has_grown: bool,
    /// `None` if it must be diagnosed whether or not it has grown.
    diagnosed: Option<Log>,
    pub(super) annotations: Vec<Annotation>,
}

impl Stream {
    pub(super) fn new(mut start: StreamStart, engine: &Engine) -> Self {
        start.command =
            start.command.map(|command| command.trim().to_owned()).filter(|command| !command.is_empty());
        let folder = start.folder.as_deref().unwrap_or(Path::new(""));
        Self {
            program: start.command.as_ref().and_then(|command| Program::run_by(command, folder)),
            start,
            reader: engine.reader(),
            tail: String::new(),
            last_append: SystemTime::now(),
            has_ended: false,
            has_grown: false,
            diagnosed: None,
            annotations: Vec::new(),
        }
    }

    pub(super) fn append(&mut self, text: &str, tail: String) {
        self.reader.feed(text.as_bytes());
        self.tail = tail;
        self.last_append = SystemTime::now();
        self.has_grown = true;
    }

    /// Whether it runs the same cell, command or program.
    pub(super) fn repeats(&self, old: &Self) -> bool {
        if self.start.cell.is_some() || old.start.cell.is_some() {
            return self.start.cell == old.start.cell;
        }
        let is_same_command = self.start.command.is_some()
            && self.start.command == old.start.command
            && self.start.folder == old.start.folder;
        is_same_command || (self.program.is_some() && self.program == old.program)
    }

    pub(super) fn diagnose_again(&mut self) {
        self.diagnosed = None;
    }

    /// Brings `annotations` up to date. Gives the limits reached, or `None` if there was nothing to do.
    pub(super) fn diagnose(&mut self, engine: &Engine, sources: &Sources) -> Option<Vec<String>> {
        if !self.has_grown && self.diagnosed.is_some() {
            return None;
        }
        self.has_grown = false;
        let mut reader = self.reader.clone();
        reader.feed(self.tail.as_bytes());
        let log = reader.finish();
        let is_news = self.diagnosed.as_ref().is_none_or(|before| watch::tells_more(&log, before));
        let notices = is_news.then(|| self.annotate(&log, engine, sources));
        self.diagnosed = Some(log);
        notices
    }

    fn annotate(&mut self, log: &Log, engine: &Engine, sources: &Sources) -> Vec<String> {
        let kind = if self.start.cell.is_some() { "notebook cell" } else { "terminal" };
        let name = self.start.command.as_deref().unwrap_or(kind);
        let run = RunContext {
            cell: self.start.cell.clone(),
            written: self.last_append,
            ..RunContext::live(self.start.folder.clone())
        };
        let diagnosis = engine.diagnose(&[NamedLog { name, log, run: &run }], sources);
        let is_a_replay = self.start.command.as_deref().is_some_and(triage::replays);
        self.annotations.clear();
        for mut diagnostic in diagnosis.diagnostics {
            if is_a_replay {
                diagnostic.state = State::Replayed;
            }
            self.annotations.push(Annotation::in_stream(diagnostic));
        }
        diagnosis.notices
    }
}
