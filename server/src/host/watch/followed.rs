//! One log on disk: whether it is of interest, and what has been read of it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::Stamp;
use super::pace::{Pace, Round};
use super::tail::Tail;
use crate::cards::Deck;
use crate::log::{Entry, LineNumber, Log};

/// Further output can change a verdict, such as whether the program carried on, but not from this far away.
const SETTLED_LINES: u64 = 1000;

pub(super) struct Followed {
    pub(super) pace: Pace,
    /// `None` while the file is missing.
    tail: Option<Tail>,
    /// `None` until it has been read, and while it is too old to follow.
    log: Option<Arc<Log>>,
}

/// A log that has been read to its present end.
pub(crate) struct WatchedLog {
    pub(crate) path: PathBuf,
    pub(crate) log: Arc<Log>,
    /// Stays the same for as long as the log only grows.
    pub(crate) origin: Stamp,
    pub(crate) stamp: Stamp,
    /// When the file was created, or the epoch if that is not known.
    pub(crate) began: SystemTime,
    /// Its first few lines.
    pub(crate) opening: String,
    /// What ends before this line was there when the log was last too old to follow.
    pub(crate) first_new_line: LineNumber,
}

/// The terms of one look at a log.
pub(super) struct Turn<'a> {
    pub(super) deck: &'a Arc<Deck>,
    pub(super) round: &'a Round,
    pub(super) max_age: Duration,
    pub(super) deadline: Instant,
}

pub(super) enum News {
    None,
    Missing,
    Read(Box<WatchedLog>),
    /// It was deleted, truncated or rewritten.
    Ended,
    TooOld,
}

impl Default for Followed {
    fn default() -> Self {
        Self { pace: Pace::NOW, tail: None, log: None }
    }
}

impl Followed {
    pub(super) fn stamp(&self) -> Option<Stamp> {
        self.tail.as_ref().map(|tail| tail.stamp)
    }

    pub(super) fn has_been_read(&self) -> bool {
        self.log.is_some()
    }

    pub(super) fn rewind(&mut self) {
        self.tail.iter_mut().for_each(Tail::rewind);
        self.pace = Pace::NOW;
    }

    pub(super) fn look(&mut self, path: &Path, turn: &Turn) -> io::Result<News> {
        let stamp = Stamp::of_file(path);
        self.pace = Pace::after(turn.round, stamp);
        let Some(stamp) = stamp else {
            self.tail = None;
            return Ok(if self.log.take().is_some() { News::Ended } else { News::Missing });
        };
        let is_too_old = stamp.age() > turn.max_age;
        let origin = self.tail.as_ref().map(|tail| tail.origin);
        let tail = match &mut self.tail {
            Some(tail) if tail.stamp == stamp => tail,
            Some(tail) => tail.update(path, stamp).map(|()| tail)?,
            missing => match Tail::new(path, stamp) {
                Ok(tail) => missing.insert(tail),
                Err(_) if is_too_old => return Ok(News::None),
                Err(error) => return Err(error),
            },
        };
        if origin != Some(tail.origin) && self.log.take().is_some() {
            self.pace = Pace::NOW;
            return Ok(News::Ended);
        }
        if is_too_old || !tail.is_a_log() {
            tail.retire();
            return Ok(if self.log.take().is_some() { News::TooOld } else { News::None });
        }
        if !tail.is_behind() {
            return Ok(News::None);
        }
        let known_opening = tail.opening.len();
        let Some(log) = tail.read_on(path, turn.deck, turn.deadline)? else {
            self.pace = Pace::NOW;
            return Ok(News::None);
        };
        let is_news = tail.opening.len() != known_opening
            || self.log.as_ref().is_none_or(|before| tells_more(&log, before));
        let log = self.log.insert(Arc::new(log)).clone();
        if !is_news {
            return Ok(News::None);
        }
        Ok(News::Read(Box::new(WatchedLog {
            path: path.to_owned(),
            log,
            origin: tail.origin,
            stamp,
            began: tail.began,
            opening: String::from_utf8_lossy(&tail.opening).into_owned(),
            first_new_line: tail.first_new_line,
        })))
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
