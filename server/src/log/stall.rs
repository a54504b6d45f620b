//! Notes where each rank stood when a collective timed out.
//!
//! Events that differ only in their numbers are merged, and here the numbers are what tells ranks apart.

use std::collections::{BTreeMap, BTreeSet};

use super::event::{Event, Frame};
use super::label;
use super::line::Line;
use super::message;
use crate::base::pattern::pattern;
use crate::base::position::Span;

const MAX_RANKS: u32 = 16_384;
const MAX_FRAMES: usize = 40;
/// A timeout this many lines after the last word of a stall belongs to another.
const STALL_GAP: u64 = 2000;
/// Every line that [`Stall::read`] has a use for holds one of these, or follows one that does.
const SIGNS: [&str; 8] = [
    "ollective",
    "NCCL work",
    "operation time",
    "Timed out waiting",
    "monitoredBarrier",
    "by peer",
    "closing signal",
    "failed (exitcode",
];

/// What the ranks said about the latest timeout in a log.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Stall {
    /// By rank, where the line shows it.
    pub(crate) waits: BTreeMap<Option<u32>, Wait>,
    /// Ranks that are known to write to this log, whether or not they waited.
    pub(crate) ranks_seen: BTreeSet<u32>,
    /// Ranks that `monitored_barrier` names as missing.
    pub(crate) named_missing: BTreeSet<u32>,
    last_line: u64,
    /// How many ranks torchrun has stopped since it last reported a failure.
    ranks_stopped: u32,
    launcher_has_reported: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Wait {
    pub(crate) end: WaitEnd,
    pub(crate) span: Span,
    pub(crate) text: String,
    pub(crate) operation: Option<String>,
    /// Counts the collectives of one process group.
    pub(crate) sequence: Option<u64>,
    pub(crate) elements: Option<u64>,
    pub(crate) group: Option<u64>,
    /// The rank has another number in its group than in the job.
    pub(crate) is_renumbered: bool,
    /// Outermost first.
    pub(crate) frames: Vec<Frame>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WaitEnd {
    TimedOut,
    /// A peer gave up first and closed the connection.
    CutOff,
    /// It was told of another rank's timeout, and gave the number of its latest collective.
    Told {
        last_enqueued: u64,
    },
}

pub(super) fn is_mentioned_in(text: &[u8]) -> bool {
    SIGNS.iter().any(|sign| memchr::memmem::find(text, sign.as_bytes()).is_some())
}

impl Stall {
    /// Takes lines of one run, and the events that were found in them.
    pub(super) fn read<'a>(&mut self, lines: &[Line], events: impl Iterator<Item = &'a Event>) {
        for (index, line) in lines.iter().enumerate() {
            if let Some(end) = wait_end(&line.text) {
                self.add_wait(line, end);
            } else if line.text.contains("of the failed collective:") {
                self.add_frames(rank_of(&line.text), recorded_stack(&lines[index + 1..]));
            } else if line.text.contains("last enqueued") {
                self.add_group(&line.text);
            } else {
                self.read_launcher(&line.text);
            }
        }
        for event in events {
            let waited = event.chain.iter().find(|message| wait_end(message.head()).is_some());
            if let Some(message) = waited {
                let innermost = &message.frames[message.frames.len().saturating_sub(MAX_FRAMES)..];
                self.add_frames(event.ranks.first().copied(), innermost.to_vec());
            }
        }
        if !self.waits.is_empty() {
            let tagged = lines.iter().filter_map(|line| label::tagged_rank(&line.text));
            self.ranks_seen.extend(tagged.filter(|&rank| rank < MAX_RANKS));
        }
    }

    fn add_wait(&mut self, line: &Line, end: WaitEnd) {
        let text = &*line.text;
        let rank = rank_of(text);
        if rank.is_some_and(|rank| rank >= MAX_RANKS) {
            return;
        }
        let span = line.span_from(label::length(text));
        let is_restarted = self.launcher_has_reported && rank.is_some() && self.waits.contains_key(&rank);
        if is_restarted || span.start.line.0 > self.last_line + STALL_GAP {
            *self = Self::default();
        }
        self.last_line = span.start.line.0;
        self.named_missing.extend(missing_at_barrier(text));

        // A rank repeats itself as it goes down, and then reports the collectives queued behind the first.
        let says_more = |known: &Wait| end == WaitEnd::TimedOut && known.end != WaitEnd::TimedOut;
        if !self.waits.get(&rank).is_none_or(says_more) {
            return;
        }
        let rank_in_group = number(pattern!(r"Rank (\d+)\]"), text);
        let operation = pattern!(r"OpType=(\w+)").captures(text).map(|found| found[1].to_owned());
        let wait = Wait {
            end,
            span,
            text: message::shortened(&text[label::length(text)..]),
            operation,
            sequence: number(pattern!(r"SeqNum=(\d+),"), text),
            elements: number(pattern!(r"NumelIn=(\d+),"), text),
            group: group_of(text),
            is_renumbered: rank_in_group.is_some_and(|own| Some(own) != rank.map(u64::from)),
            frames: Vec::new(),
        };
        self.waits.insert(rank, wait);
    }

    /// The watchdog names the group only on the line after the timeout.
    fn add_group(&mut self, text: &str) {
        if let Some(wait) = self.waits.get_mut(&rank_of(text)) {
            wait.group = wait.group.or_else(|| group_of(text));
        }
    }

    fn add_frames(&mut self, rank: Option<u32>, frames: Vec<Frame>) {
        if let Some(wait) = self.waits.get_mut(&rank)
            && wait.frames.is_empty()
        {
            wait.frames = frames;
        }
    }

    /// torchrun stops every rank but the one that died, which shows how many there were.
    fn read_launcher(&mut self, text: &str) {
        if self.waits.is_empty() {
            return;
        }
        if text.contains("Sending process") && text.contains("closing signal") {
            self.ranks_stopped = (self.ranks_stopped + 1).min(MAX_RANKS);
        } else if text.contains("failed (exitcode") {
            let stopped = std::mem::take(&mut self.ranks_stopped);
            // The ranks of a further node do not count from 0.
            if self.waits.keys().flatten().all(|&rank| rank <= stopped) {
                self.ranks_seen.extend(0..=stopped);
            }
            self.launcher_has_reported = true;
        }
    }
}

fn wait_end(text: &str) -> Option<WaitEnd> {
    let has = |wording| text.contains(wording);
    let is_a_timeout = has("ollective operation timeout")
        || has("timed out in blocking wait")
        || has("NCCL operation timed out")
        || has("watchdog detected operation timeout")
        || has("failed to pass monitoredBarrier")
        || (has("Timed out waiting") && has("operation to complete"));
    if is_a_timeout {
        Some(WaitEnd::TimedOut)
    } else if has("by peer") && has("gloo") {
        Some(WaitEnd::CutOff)
    } else if has("Last enqueued NCCL work: ") {
        let count = pattern!(r"Last enqueued NCCL work: (-?\d+),").captures(text)?;
        // A rank that has made no collective yet prints -1, as an unsigned number in some releases.
        let last_enqueued = count[1].parse::<u32>().unwrap_or(0).into();
        Some(WaitEnd::Told { last_enqueued })
    } else {
        None
    }
}

/// The rank in the job if the line's prefix gives it, and else the one in the message.
fn rank_of(text: &str) -> Option<u32> {
    let in_message = || number(pattern!(r"(?:Rank |\[rank=|process on rank )(\d+)[\] ]"), text);
    let in_prefix = || label::rank(&text[..label::length(text)]);
    number(pattern!(r"\[rank(\d+)\]"), text).or_else(in_message).or_else(in_prefix)
}

fn group_of(text: &str) -> Option<u64> {
    number(pattern!(r"PG GUID (\d+)\("), text).or_else(|| number(pattern!(r"\[PG (?:ID )?(\d+) "), text))
}

fn missing_at_barrier(text: &str) -> Vec<u32> {
    let Some(named) = pattern!(r"Ranks? ([\d, ]+) failed to pass").captures(text) else { return Vec::new() };
    let ranks = named[1].split(',').filter_map(|rank| rank.trim().parse().ok());
    ranks.filter(|&rank| rank < MAX_RANKS).collect()
}

/// The flight recorder's stack, which these lines start with. It is printed innermost first.
fn recorded_stack(lines: &[Line]) -> Vec<Frame> {
    let frame_of = |line: &Line| {
        let place = pattern!(r"#\d+ (\S+) from (.+):(\d+)\s*$").captures(&line.text)?;
        let line = place[3].parse().ok()?;
        Some(Frame { path: place[2].to_owned(), line, function: place[1].to_owned(), code: String::new() })
    };
    let mut frames: Vec<Frame> = lines.iter().take(MAX_FRAMES).map_while(frame_of).collect();
    frames.reverse();
    frames
}

fn number<T: std::str::FromStr>(form: &regex::Regex, text: &str) -> Option<T> {
    form.captures(text)?[1].parse().ok()
}
