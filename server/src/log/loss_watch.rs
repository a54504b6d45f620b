//! Follows the training loss through a log, and notes where it goes bad and stays so.
//!
//! Most of a log is healthy steps, so it is taken in blocks, and a block whose last loss tells nothing new is
//! passed over. The blocks depend only on the text, never on how it arrived.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::excerpt::Excerpt;
use super::line::{Line, Segment};
use super::loss_line::{Loss, LossFault, LossLine, State};
use super::progress::Progress;
use super::{label, message};
use crate::base::position::{ByteOffset, Position, Span};

const BLOCK_BYTES: usize = 32 << 10;
/// The end of a block that is passed over starts the next, since it may lead up to a fault.
const OVERLAP_BYTES: usize = 2 << 10;
/// Mixed precision and CTC survive a bad step or two.
const LASTING_STEPS: u32 = 3;
/// Reinforcement learning has nothing to learn from a batch whose rewards are all equal, which is common.
const LASTING_STEPS_WITH_REWARDS: u32 = 20;
/// From here on, blocks that end as bad as they began are passed over.
const SETTLED_STEPS: u32 = 100;
/// A loss that fell below this before it was printed as zero has only converged.
const CONVERGED: f64 = 0.01;
/// After this many terms with no whole loss among them, the terms are all that the program prints.
const TERMS_PER_WHOLE: u32 = 50;
const RECENT_LOSSES: usize = 8;
const MAX_EARLIER_RUNS: usize = 16;

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("loss|Loss|LOSS|grad_fn=<").expect("a valid pattern"));

/// A training loss that went bad and did not recover in its run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BadLoss {
    pub(crate) fault: LossFault,
    /// The first line that shows it.
    pub(crate) span: Span,
    pub(crate) text: String,
    pub(crate) progress: Progress,
    pub(crate) before: History,
    /// It has stayed bad for long enough to be no passing overflow.
    pub(crate) is_lasting: bool,
    pub(crate) next_run: Option<ByteOffset>,
}

/// What a run printed while its loss was finite.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct History {
    pub(crate) first_loss: Option<f64>,
    /// Oldest first.
    pub(crate) recent_losses: VecDeque<f64>,
    pub(crate) highest_scale: f64,
    pub(crate) last_scale: Option<f64>,
}

#[derive(Clone, Default)]
pub(super) struct LossWatch {
    of_earlier_runs: Vec<BadLoss>,
    /// Where further runs start, in the text that is still to be read.
    run_starts: VecDeque<ByteOffset>,
    run: Run,
}

#[derive(Clone, Default)]
struct Run {
    history: History,
    /// What the latest loss that counted was called.
    name: String,
    /// How many more terms are ignored in favour of the whole loss.
    terms_to_ignore: u32,
    streak: Option<Streak>,
}

#[derive(Clone)]
struct Streak {
    first: BadLoss,
    is_of_whole_loss: bool,
    steps: u32,
    latest: Progress,
}

impl BadLoss {
    /// Whether it is a loss of reinforcement learning.
    pub(crate) fn has_rewards(&self) -> bool {
        self.text.contains("reward")
    }
}

impl LossWatch {
    pub(super) fn note_run_start(&mut self, start: ByteOffset) {
        self.run_starts.push_back(start);
    }

    /// Reads as many whole blocks as `settled` holds, and returns their length. The rest must come again.
    pub(super) fn read_blocks(&mut self, settled: &Excerpt) -> usize {
        let mut places = Places::new(settled);
        let mut start = 0;
        while let Some(window) = settled.text.get(start..start + BLOCK_BYTES) {
            start += self.read_block(start, whole_lines(window), &mut places);
        }
        start
    }

    /// Takes what [`Self::read_blocks`] left of the log.
    pub(super) fn finish(mut self, rest: &Excerpt) -> Vec<BadLoss> {
        let mut start = self.read_blocks(rest);
        let mut places = Places::new(rest);
        while start < rest.text.len() {
            start += self.read_block(start, &rest.text[start..], &mut places);
        }
        self.of_earlier_runs.extend(self.run.streak.map(|streak| streak.first));
        self.of_earlier_runs
    }

    /// Returns how much of the block is done with, which is never nothing.
    fn read_block(&mut self, start: usize, block: &[u8], places: &mut Places) -> usize {
        let end = places.offset(start + block.len());
        let starts_a_run = self.run_starts.front().is_some_and(|&run_start| run_start < end);
        let (body, overlap) = block.split_at(block.len().saturating_sub(OVERLAP_BYTES));
        if body.len() > OVERLAP_BYTES && !starts_a_run && self.run.is_unchanged_at(overlap) {
            whole_lines(body).len()
        } else {
            self.read_lines(start, block, places)
        }
    }

    /// Stops after a run's first loss, since what follows it can often be passed over.
    fn read_lines(&mut self, block_start: usize, block: &[u8], places: &mut Places) -> usize {
        let mut end = 0;
        while let Some(mention) = MENTION.find_at(block, end) {
            let start = memchr::memrchr2(b'\n', b'\r', &block[..mention.start()]).map_or(0, |edge| edge + 1);
            end = memchr::memchr2(b'\n', b'\r', &block[start..]).map_or(block.len(), |length| start + length);
            self.end_runs_before(places.offset(block_start + end));
            let had_no_loss = self.run.name.is_empty();
            self.run.read(&block[start..end], || places.position(block_start + start));
            if had_no_loss && !self.run.name.is_empty() {
                return end;
            }
        }
        self.end_runs_before(places.offset(block_start + block.len()));
        block.len()
    }

    fn end_runs_before(&mut self, offset: ByteOffset) {
        while let Some(run_start) = self.run_starts.pop_front_if(|run_start| *run_start < offset) {
            let Some(streak) = std::mem::take(&mut self.run).streak else { continue };
            if self.of_earlier_runs.len() == MAX_EARLIER_RUNS {
                self.of_earlier_runs.remove(0);
            }
            self.of_earlier_runs.push(BadLoss { next_run: Some(run_start), ..streak.first });
        }
    }
}

impl Run {
    /// Whether the last loss in `tail` is as the one before its block was.
    fn is_unchanged_at(&self, tail: &[u8]) -> bool {
        if !MENTION.is_match(tail) {
            return false;
        }
        // The first line may be cut, and have lost the word that marks it as a validation loss.
        let Some(edge) = memchr::memchr2(b'\n', b'\r', tail) else { return false };
        let lines = tail[edge..].rsplit(|byte| matches!(byte, b'\n' | b'\r'));
        let mentions = lines.filter(|line| MENTION.is_match(line));
        let mut losses = mentions.filter_map(|line| LossLine::read(&plain_text(line)).loss);
        match (losses.find(|loss| loss.name == self.name).map(|loss| loss.state), &self.streak) {
            (Some(State::Finite(_)), None) => true,
            (Some(State::Bad(_)), Some(streak)) => streak.steps >= SETTLED_STEPS,
            _ => false,
        }
    }

    fn read(&mut self, raw: &[u8], position: impl FnOnce() -> Position) {
        let text = plain_text(raw);
        let LossLine { loss, scale } = LossLine::read(&text);
        if let Some(scale) = scale {
            self.history.highest_scale = self.history.highest_scale.max(scale);
            self.history.last_scale = Some(scale);
        }
        let Some(loss) = loss else { return };
        if loss.is_whole {
            self.terms_to_ignore = TERMS_PER_WHOLE;
        } else if self.terms_to_ignore > 0 {
            self.terms_to_ignore -= 1;
            return;
        }
        match loss.state {
            State::Finite(value) => self.read_finite(loss, value, &text),
            State::Bad(LossFault::Zero) if self.history.has_converged() => {}
            State::Bad(fault) => {
                let has_worsened =
                    |streak: &Streak| streak.first.fault == LossFault::Zero && fault != LossFault::Zero;
                match &mut self.streak {
                    Some(streak) if !has_worsened(streak) => streak.lengthen(&text),
                    _ => self.start_streak(loss, fault, Segment { raw, start: position() }),
                }
            }
        }
    }

    fn read_finite(&mut self, loss: Loss, value: f64, text: &str) {
        // A closing summary averages over the good steps too, under a name of its own.
        let is_a_summary = self.streak.as_ref().is_some_and(|streak| streak.is_of_whole_loss)
            && loss.name != self.name
            && Progress::of(text).step.is_none();
        if !is_a_summary {
            self.streak = None;
            self.name = loss.name;
            self.history.add(value);
        }
    }

    fn start_streak(&mut self, loss: Loss, fault: LossFault, segment: Segment) {
        let line = Line::new(segment);
        let text = line.text[label::length(&line.text)..].trim_start();
        let progress = Progress::of(&line.text);
        let first = BadLoss {
            fault,
            span: line.span_from(line.text.len() - text.len()),
            text: message::shortened(text),
            progress,
            before: self.history.clone(),
            is_lasting: false,
            next_run: None,
        };
        self.name = loss.name;
        self.streak = Some(Streak { first, is_of_whole_loss: loss.is_whole, steps: 1, latest: progress });
    }
}

impl Streak {
    fn lengthen(&mut self, text: &str) {
        let progress = Progress::of(text);
        // Each rank prints the same step, and a progress bar draws it many times.
        if progress.step.is_some() && progress == self.latest {
            return;
        }
        self.steps = self.steps.saturating_add(1);
        self.latest = progress;
        let is_a_later_epoch =
            self.first.progress.epoch.is_some() && progress.epoch > self.first.progress.epoch;
        self.first.is_lasting |= if self.first.fault == LossFault::Zero && self.first.has_rewards() {
            self.steps >= LASTING_STEPS_WITH_REWARDS
        } else {
            self.steps >= LASTING_STEPS || is_a_later_epoch
        };
    }
}

impl History {
    fn add(&mut self, loss: f64) {
        self.first_loss.get_or_insert(loss);
        if self.recent_losses.len() == RECENT_LOSSES {
            self.recent_losses.pop_front();
        }
        self.recent_losses.push_back(loss);
    }

    fn has_converged(&self) -> bool {
        self.recent_losses.back().is_some_and(|&last| last > 0.0 && last < CONVERGED)
    }
}

/// Gives places in a text, in rising order, without counting its lines twice.
struct Places<'a> {
    text: &'a [u8],
    start: ByteOffset,
    latest: Position,
}

impl<'a> Places<'a> {
    fn new(excerpt: &Excerpt<'a>) -> Self {
        Self { text: excerpt.text, start: excerpt.start.offset, latest: excerpt.start }
    }

    fn offset(&self, index: usize) -> ByteOffset {
        ByteOffset(self.start.0 + index as u64)
    }

    fn position(&mut self, index: usize) -> Position {
        let passed = (self.latest.offset.0 - self.start.0) as usize;
        self.latest = self.latest.advanced(&self.text[passed..], index - passed);
        self.latest
    }
}

/// Up to the last line break, or all of a text that has none.
fn whole_lines(text: &[u8]) -> &[u8] {
    memchr::memrchr2(b'\n', b'\r', text).map_or(text, |edge| &text[..=edge])
}

fn plain_text(raw: &[u8]) -> Cow<'_, str> {
    if raw.contains(&0x1b) {
        Line::new(Segment { raw, start: Position::START }).text
    } else {
        String::from_utf8_lossy(raw)
    }
}
