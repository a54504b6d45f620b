//! What the reader finds in a log.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::loss_watch::BadLoss;
use super::passages::Passages;
use super::probe::ProbeNotes;
use super::stall::Stall;
use crate::base::position::{ByteOffset, LineNumber, Position, Span};

/// Everything of note in a log, in order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Log {
    pub(crate) entries: Vec<Entry>,
    pub(crate) bad_losses: Vec<BadLoss>,
    pub(crate) probe_notes: ProbeNotes,
    pub(crate) stall: Stall,
    pub(crate) last_line: LineNumber,
    pub(crate) length: ByteOffset,
    /// One sentence for each limit that was reached.
    pub(crate) notices: Vec<String>,
    /// Empty if there are no entries.
    pub(crate) passages: Passages,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Entry {
    Event(Arc<Event>),
    RunStart(RunSign),
}

/// Why a new run may start here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RunSign {
    /// A shell's prompt with a command that names Python or a launcher.
    Prompt {
        command: String,
    },
    Banner,
    /// The log's first lines are printed again.
    RepeatedOpening,
    /// Steps are counted on and on after a traceback.
    Progress,
}

/// A message, or a chain of exceptions, with its exact repeats.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    /// In printed order; never empty.
    pub(crate) chain: Vec<Message>,
    /// From the first line of the traceback to the last of the message.
    pub(crate) extent: Span,
    /// The extents of the first repeats, and always of the last.
    pub(crate) repeats: Vec<Span>,
    pub(crate) ranks: BTreeSet<u32>,
    /// It failed one test or notebook cell, and the process carried on.
    pub(crate) contained: bool,
    /// The text around it says that it was caught.
    pub(crate) handled: bool,
    pub(crate) surroundings: Surroundings,
}

/// What the text around an event shows to have been running, least telling first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Surroundings {
    #[default]
    Unknown,
    /// Such as TensorFlow, which also speaks of tensors and CUDA.
    AnotherFramework,
    PyTorch,
}

/// One exception, warning or known line, with its traceback.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Message {
    pub(crate) kind: Kind,
    pub(crate) chaining: Chaining,
    /// What stands before the message on its line, prefixes included.
    pub(crate) lead: String,
    /// The message's first line, then those that may continue it; never empty.
    pub(crate) lines: Vec<MessageLine>,
    /// How many of `lines` belong to the message for certain.
    pub(crate) certain_lines: usize,
    /// Outermost first.
    pub(crate) frames: Vec<Frame>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Exception,
    /// From Python's `warnings` module, or from `TORCH_WARN`.
    Warning,
    KernelAssertion,
    /// An uncaught C++ exception, or a fatal error of the interpreter.
    Crash,
    /// Any other line that the vocabulary knows.
    BareLine,
    /// The header of a traceback whose exception was never written.
    CutOffTraceback,
}

/// How a message relates to the one before it in a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Chaining {
    First,
    /// The previous message only passes this one on, from a worker or a compiler.
    Original,
    RaisedFrom,
    RaisedWhileHandling,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MessageLine {
    pub(crate) text: String,
    pub(crate) span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Frame {
    pub(crate) path: String,
    pub(crate) line: u32,
    pub(crate) function: String,
    /// The source line as the log shows it; empty if it does not.
    pub(crate) code: String,
}

impl Log {
    /// For a caller that knows what the log cannot show: that its last line is about a PyTorch program.
    pub(crate) fn attribute_last_event_to_pytorch(&mut self) {
        if let Some(Entry::Event(event)) = self.entries.last_mut() {
            Arc::make_mut(event).surroundings = Surroundings::PyTorch;
        }
    }
}

impl RunSign {
    /// Lower is more certain.
    pub(super) fn doubt(&self) -> u8 {
        match self {
            Self::Prompt { .. } => 0,
            Self::Banner => 1,
            Self::RepeatedOpening => 2,
            Self::Progress => 3,
        }
    }
}

impl Frame {
    pub(crate) fn is_at_same_line(&self, other: &Self) -> bool {
        self.path == other.path && self.line == other.line
    }

    pub(crate) fn starts_a_program(&self) -> bool {
        self.function == "<module>" || self.function == "_run_module_as_main"
    }
}

impl Event {
    /// Whether it is the last word of a program that ran as one process: nothing caught it, and no rank is named.
    pub(crate) fn ends_a_lone_program(&self) -> bool {
        let reaches_the_top = |message: &Message| message.frames.first().is_some_and(Frame::starts_a_program);
        self.ranks.is_empty() && !self.contained && !self.handled && self.chain.iter().any(reaches_the_top)
    }

    pub(crate) fn extents(&self) -> impl Iterator<Item = Span> {
        std::iter::once(self.extent).chain(self.repeats.iter().copied())
    }

    pub(crate) fn end(&self) -> Position {
        self.repeats.last().unwrap_or(&self.extent).end
    }
}

impl Message {
    pub(crate) fn bare_line(text: &str, span: Span) -> Self {
        Self {
            kind: Kind::BareLine,
            chaining: Chaining::First,
            lead: String::new(),
            lines: vec![MessageLine { text: text.to_owned(), span }],
            certain_lines: 1,
            frames: Vec::new(),
        }
    }

    pub(crate) fn head(&self) -> &str {
        &self.lines[0].text
    }

    /// The message as one line: its first, and if that only introduces the rest, the one at `key_line`.
    pub(crate) fn one_line(&self, key_line: usize) -> String {
        let head = self.head();
        let sequel = if key_line == 0 && head.ends_with(':') { 1 } else { key_line };
        match self.lines.get(sequel).filter(|_| sequel > 0) {
            Some(sequel) => format!("{head} {}", sequel.text),
            None => head.to_owned(),
        }
    }

    /// The exception's class without its module.
    pub(crate) fn exception_name(&self) -> Option<&str> {
        let qualified = self.head().split(':').next().filter(|_| self.kind == Kind::Exception)?;
        qualified.rsplit('.').next()
    }
}
