//! Keeps a log's entries in bounded memory, by merging repeats and, at the limit, dropping the least useful.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::event::{Entry, Event, Kind, RunSign};

const MAX_ENTRIES: usize = 4000;
const MAX_REPEATS_KEPT: usize = 200;

#[derive(Clone, Default)]
pub(super) struct Journal {
    pub(super) entries: Vec<Entry>,
    /// The entries of the current run, by fingerprint.
    seen: HashMap<u64, usize>,
    dropped: usize,
}

impl Journal {
    pub(super) fn add(&mut self, entry: Entry) {
        match (&entry, self.entries.last_mut()) {
            // One start shows several signs, but each different command is a run of its own.
            (Entry::RunStart(sign), Some(Entry::RunStart(previous)))
                if sign == previous || !matches!(sign, RunSign::Prompt { .. }) =>
            {
                if sign.doubt() < previous.doubt() {
                    *previous = sign.clone();
                }
                return;
            }
            (Entry::RunStart(_), _) => self.seen.clear(),
            (Entry::Event(event), _) => {
                let index = *self.seen.entry(fingerprint(event)).or_insert(self.entries.len());
                if let Some(Entry::Event(first)) = self.entries.get_mut(index) {
                    return add_repeat(Arc::make_mut(first), event);
                }
            }
        }
        self.entries.push(entry);
        if self.entries.len() > MAX_ENTRIES {
            self.make_room();
        }
    }

    pub(super) fn notice(&self) -> Option<String> {
        let dropped = Some(self.dropped).filter(|&dropped| dropped > 0)?;
        Some(format!(
            "more than {MAX_ENTRIES} different messages; {dropped} from the middle of the log were left out"
        ))
    }

    /// The first and last entries tell most, and a warning tells least.
    fn make_room(&mut self) {
        let is_warning =
            |entry: &Entry| matches!(entry, Entry::Event(event) if event.chain[0].kind == Kind::Warning);
        let quarter = MAX_ENTRIES / 4;
        let warnings = self.entries.extract_if(quarter..3 * quarter, |entry| is_warning(entry)).count();
        let others = self.entries.drain(quarter..quarter + quarter.saturating_sub(warnings)).count();
        self.dropped += warnings + others;
        self.seen.clear();
    }
}

fn add_repeat(first: &mut Event, repeat: &Event) {
    first.repeats.truncate(MAX_REPEATS_KEPT - 1);
    first.repeats.push(repeat.extent);
    first.ranks.extend(&repeat.ranks);
    first.surroundings = first.surroundings.max(repeat.surroundings);
}

/// Alike for events that differ only in numbers other than an exit code or a signal. A program's last word
/// keeps its numbers, since one with other numbers may be another run's.
fn fingerprint(event: &Event) -> u64 {
    let mut hasher = DefaultHasher::new();
    event.handled.hash(&mut hasher);
    if event.ends_a_lone_program() {
        event.chain.iter().for_each(|message| message.head().hash(&mut hasher));
    }
    for message in &event.chain {
        message.kind.hash(&mut hasher);
        for line in message.lines[..message.certain_lines].iter().take(8) {
            super::without_numbers(&line.text).hash(&mut hasher);
        }
        for frame in &message.frames {
            (&frame.path, frame.line).hash(&mut hasher);
        }
    }
    hasher.finish()
}
