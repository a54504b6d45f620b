//! When to look at a file or folder next. Polling is what works on NFS and Lustre, where each look
//! is a request to a shared server, so what has been quiet for long is looked at seldom.

use std::time::{Duration, Instant};

use super::Stamp;

pub(super) const TICK: Duration = Duration::from_millis(500);
const LIVELY_FOR: Duration = Duration::from_secs(15 * 60);
const QUIET_INTERVAL: Duration = Duration::from_secs(4);
/// With many files, the intervals grow so that these rates hold.
const LIVELY_LOOKS_PER_SECOND: u32 = 400;
const QUIET_LOOKS_PER_SECOND: u32 = 200;

pub(super) struct Pace {
    /// `None` when a look is due at once.
    last_look: Option<Instant>,
    is_lively: bool,
}

/// The intervals in force for a set of files at one moment.
pub(super) struct Round {
    now: Instant,
    lively: Duration,
    quiet: Duration,
}

impl Pace {
    pub(super) const NOW: Self = Self { last_look: None, is_lively: false };

    pub(super) fn is_urgent(&self) -> bool {
        self.last_look.is_none()
    }

    pub(super) fn is_due(&self, round: &Round) -> bool {
        let interval = if self.is_lively { round.lively } else { round.quiet };
        self.last_look.is_none_or(|last| round.now >= last + interval)
    }

    /// `seen` is `None` for a file that is awaited.
    pub(super) fn after(round: &Round, seen: Option<Stamp>) -> Self {
        Self { last_look: Some(round.now), is_lively: seen.is_none_or(|stamp| stamp.age() < LIVELY_FOR) }
    }
}

impl Round {
    pub(super) fn new<'a>(paces: impl Iterator<Item = &'a Pace>) -> Self {
        let (lively, all) =
            paces.fold((0, 0), |(lively, all), pace| (lively + u32::from(pace.is_lively), all + 1));
        Self {
            now: Instant::now(),
            lively: TICK.max(Duration::from_secs(lively.into()) / LIVELY_LOOKS_PER_SECOND),
            quiet: QUIET_INTERVAL.max(Duration::from_secs(all) / QUIET_LOOKS_PER_SECOND),
        }
    }
}
