//! All that is kept of the text that has been read.

use super::Vocabulary;
use super::event::{Entry, Log};
use super::excerpt::{CONTEXT_BYTES, Excerpt};
use super::journal::Journal;
use super::loss_watch::LossWatch;
use super::parse;
use super::passages::Passages;
use super::probe::ProbeNotes;
use super::stall::{self, Stall};
use crate::base::position::Position;

#[derive(Clone, Default)]
pub(super) struct Record {
    first_bytes: Vec<u8>,
    journal: Journal,
    passages: Passages,
    probe_notes: ProbeNotes,
    stall: Stall,
    pub(super) losses: LossWatch,
}

impl Record {
    /// Takes every piece of the log, in order. No excerpt ends before the opening has arrived, so each sees
    /// the same one.
    pub(super) fn keep_opening(&mut self, text: &[u8]) {
        let missing = CONTEXT_BYTES - self.first_bytes.len();
        self.first_bytes.extend(text.iter().take(missing));
        self.passages.first.extend(text);
    }

    pub(super) fn pack(&mut self) {
        self.passages.first.pack();
    }

    pub(super) fn add(&mut self, excerpt: &Excerpt, vocabulary: &dyn Vocabulary) {
        let opening = Excerpt { text: &self.first_bytes, start: Position::START };
        let (starts, entries): (Vec<_>, Vec<_>) =
            parse::entries(excerpt, &opening, vocabulary).into_iter().unzip();
        let mut run_start = Position::START;
        for (&start, entry) in starts.iter().zip(&entries) {
            if matches!(entry, Entry::RunStart(_)) {
                run_start = start;
                self.losses.note_run_start(start.offset);
                self.stall = Stall::default();
            }
        }
        if stall::is_mentioned_in(excerpt.text) {
            let mut lines = parse::clean(excerpt);
            lines.retain(|line| line.first.start >= run_start);
            let events = entries.iter().filter_map(|entry| match entry {
                Entry::Event(event) if event.extent.start >= run_start => Some(&**event),
                _ => None,
            });
            self.stall.read(&lines, events);
        }
        self.probe_notes.read(excerpt);
        self.passages.keep_around(&entries, excerpt);
        for entry in entries {
            self.journal.add(entry);
        }
    }

    /// `rest` is the end of the log, from where `losses` has stopped reading.
    pub(super) fn finish(self, rest: &Excerpt, mut notices: Vec<String>) -> Log {
        let end = rest.start.advanced(rest.text, rest.text.len());
        notices.extend(self.journal.notice());
        let bad_losses = self.losses.finish(rest);
        let is_healthy = self.journal.entries.is_empty() && bad_losses.is_empty();
        Log {
            entries: self.journal.entries,
            bad_losses,
            passages: if is_healthy { Passages::default() } else { self.passages },
            probe_notes: self.probe_notes,
            stall: self.stall,
            last_line: end.line,
            length: end.offset,
            notices,
        }
    }
}
