//! One log on disk: whether it is of interest, and what has been read of it.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::Stamp;
use super::pace::{Pace, Round};
use super::tail::Tail;
use crate::log::{Entry, Log};
use crate::triage;
use crate::workspace::engine::Engine;

/// Further output can change a verdict, such as whether the program carried on, but not from this far away.
const SETTLED_LINES: u64 = 1000;

pub(super) struct Followed {
    /// Logs with the same key are diagnosed together.
    pub(super) job: String,
    pub(super) pace: Pace,
    /// `None` while the file is missing.
    pub(super) tail: Option<Tail>,
    /// `None` until it has been read, and while it is too old to follow.
    pub(super) log: Option<Log>,
}

pub(super) enum Change {
    None,
    /// There is a new log to diagnose.
    Read,
    /// It was deleted, truncated or rewritten.
    Ended,
    TooOld,
}

impl Followed {
    pub(super) fn new(path: &Path) -> Self {
        Self { job: triage::job_of(&path.to_string_lossy()), pace: Pace::NOW, tail: None, log: None }
    }

    pub(super) fn look(
        &mut self,
        path: &Path,
        max_age: Duration,
        engine: &Engine,
        round: &Round,
    ) -> io::Result<Change> {
        let stamp = Stamp::of_file(path);
        self.pace = Pace::after(round, stamp);
        let Some(stamp) = stamp else {
            self.tail = None;
            return Ok(self.log.take().map_or(Change::None, |_| Change::Ended));
        };
        let origin = self.tail.as_ref().map(|tail| tail.origin);
        let first_line = self.tail.as_ref().and_then(Tail::first_line);
        let tail = match &mut self.tail {
            Some(tail) if tail.stamp == stamp => tail,
            Some(tail) => tail.update(path, stamp).map(|()| tail)?,
            missing => missing.insert(Tail::new(path, stamp)?),
        };
        if origin != Some(tail.origin) && self.log.take().is_some() {
            self.pace = Pace::NOW;
            return Ok(Change::Ended);
        }
        if stamp.age() > max_age || !tail.is_a_log() {
            tail.retire();
            return Ok(self.log.take().map_or(Change::None, |_| Change::TooOld));
        }
        if !tail.is_behind() {
            return Ok(Change::None);
        }
        let Some(log) = tail.read_on(path, engine)? else {
            self.pace = Pace::NOW;
            return Ok(Change::None);
        };
        let is_news = first_line != tail.first_line()
            || self.log.as_ref().is_none_or(|before| tells_more(&log, before));
        self.log = Some(log);
        Ok(if is_news { Change::Read } else { Change::None })
    }
}

/// Whether the findings of a log that has grown can differ from those `before`.
pub(crate) fn tells_more(log: &Log, before: &Log) -> bool {
    let is_unsettled = |entry: &Entry| matches!(entry, Entry::Event(event) if event.end().line.0 + SETTLED_LINES > before.last_line.0);
    log.entries != before.entries
        || log.bad_losses != before.bad_losses
        || log.stall != before.stall
        || log.notices != before.notices
        || (log.last_line != before.last_line && log.entries.iter().any(is_unsettled))
}
