//! Judges one event on its own: which message of its chain matters, its card, and how much it explains.

use super::{evidence, frames};
use crate::base::pattern::pattern;
use crate::cards::{Deck, Match, Role, Severity, ecosystem};
use crate::log::{self, Chaining, Event, Frame, Kind, Message, Span, Surroundings};

/// A finding points at the line that its signature matched when the message starts further above.
const LONGEST_INTRODUCTION: u64 = 8;

pub(super) struct Suspect<'a> {
    pub(super) event: &'a Event,
    pub(super) message: &'a Message,
    pub(super) matched: Option<Match>,
    pub(super) role: Role,
    /// It was caught, and much output came before the next error.
    pub(super) is_outlived: bool,
}

impl<'a> Suspect<'a> {
    /// `None` for what is no trouble at all: an unknown warning, or a sentence that mentions an error.
    pub(super) fn new(event: &'a Event, deck: &Deck) -> Option<Self> {
        let mut chain = event.chain.iter().map(|message| {
            let matched = deck.select(message, event.surroundings, &evidence::frame_facts(event, message));
            let role =
                matched.as_ref().map_or_else(|| role_without_card(message), |matched| matched.card.role);
            Self { event, message, matched, role, is_outlived: false }
        });
        let first = chain.next()?;
        let suspect =
            chain.fold(first, |best, next| if next.explains_more_than(&best) { next } else { best });
        let is_reportable =
            suspect.matched.is_some() || !matches!(suspect.message.kind, Kind::Warning | Kind::BareLine);
        ((is_reportable || suspect.is_interrupt()) && !suspect.is_only_mentioned()).then_some(suspect)
    }

    /// Compares with an earlier message of the same chain.
    fn explains_more_than(&self, earlier: &Self) -> bool {
        let weight = |suspect: &Self| match (&suspect.matched, suspect.role) {
            (_, Role::Wrapper) => 0,
            (None, Role::Consequence) => 1,
            (None, _) if !suspect.is_raised_by_pytorch() => 2,
            (Some(_), Role::Consequence) | (None, _) => 3,
            (Some(matched), role) if matched.card.priority < 0 || role == Role::Symptom => 4,
            (Some(_), _) => 5,
        };
        let wins_a_tie = match self.message.chaining {
            Chaining::Original => true,
            // The first exception was expected and handled, unless it is a known failure.
            Chaining::RaisedWhileHandling => self.matched.is_none(),
            Chaining::RaisedFrom | Chaining::First => false,
        };
        // An exception that only quotes another says less than the one it quotes.
        let is_quoted = self.message.chaining == Chaining::Original && weight(earlier) < 5;
        is_quoted || weight(self) > weight(earlier) || (weight(self) == weight(earlier) && wins_a_tie)
    }

    pub(super) fn card_id(&self) -> Option<&str> {
        self.matched.as_ref().map(|matched| matched.card.id.as_str())
    }

    pub(super) fn kind(&self) -> Kind {
        self.message.kind
    }

    pub(super) fn severity(&self) -> Severity {
        let by_card = self.matched.as_ref().map_or(Severity::Error, |matched| matched.card.severity);
        match self.kind() {
            Kind::Warning => by_card.max(Severity::Warning),
            _ if self.was_handled() => Severity::Hint,
            Kind::Exception if self.is_outlived => Severity::Warning,
            Kind::BareLine => by_card,
            Kind::Exception if by_card == Severity::Hint => by_card,
            // PyTorch logs at this level the tracebacks that it recovers from.
            Kind::Exception if pattern!(r"(?:^|[\s:])W\d{4} \d\d:").is_match(&self.message.lead) => {
                Severity::Warning
            }
            Kind::Exception | Kind::KernelAssertion | Kind::Crash => Severity::Error,
        }
    }

    pub(super) fn was_handled(&self) -> bool {
        let is_advisory = self.kind() == Kind::BareLine
            && self.matched.as_ref().is_some_and(|matched| matched.card.severity != Severity::Error);
        self.event.handled && !is_advisory
    }

    /// An uncaught exception's traceback starts at the top of its program, process or thread.
    pub(super) fn seems_caught(&self) -> bool {
        let is_the_top = |frame: &Frame| {
            pattern!(r"^(?:<module>|_run_module_as_main|_bootstrap|_bootstrap_inner|_wrap)$")
                .is_match(&frame.function)
        };
        let mut frames = self.event.chain.iter().flat_map(|message| &message.frames);
        self.kind() == Kind::Exception
            && !self.event.contained
            && !self.message.frames.is_empty()
            && !frames.any(is_the_top)
    }

    /// A GPU fault spoils the process, so whatever fails after it says nothing new.
    pub(super) fn is_gpu_fault(&self) -> bool {
        self.kind() == Kind::KernelAssertion
            || self.matched.as_ref().is_some_and(|matched| matched.card.asynchronous)
    }

    /// A known failure stands if Ctrl-C came only after it.
    pub(super) fn is_interrupt(&self) -> bool {
        let start = self.message.lines[0].span.start;
        let counts = |message: &&Message| self.matched.is_none() || message.lines[0].span.start <= start;
        self.event.chain.iter().filter(counts).any(|message| log::reports_an_interrupt(message.head()))
    }

    /// Whether its card says that `other` follows from it.
    pub(super) fn explains(&self, other: &Self) -> bool {
        let explained = self.matched.iter().flat_map(|matched| &matched.card.explains);
        explained.map(String::as_str).any(|id| other.card_id() == Some(id))
    }

    /// Whether it is this product's business, whatever else the log holds.
    pub(super) fn is_ours(&self) -> bool {
        let is_in_a_worker = self.event.chain.iter().any(|message| {
            message.lead.contains("[rank")
                || (message.chaining == Chaining::Original
                    && self.event.surroundings == Surroundings::PyTorch)
        });
        self.matched.is_some()
            || self.kind() == Kind::KernelAssertion
            || is_in_a_worker
            || self.is_raised_by_pytorch()
    }

    fn is_raised_by_pytorch(&self) -> bool {
        let stack = &self.message.frames;
        let passes_through_pytorch = stack.iter().any(frames::is_gpu_stack);
        let is_anothers = self.event.surroundings == Surroundings::AnotherFramework
            || stack.iter().any(frames::is_another_framework);
        if is_anothers && !passes_through_pytorch {
            return false;
        }
        // A word in a file's name, as in "data/torch/a.csv", names nothing.
        let is_about_something_else =
            pattern!(r"\[Errno \d+\]|^tensorflow|^jax|tf\.[A-Za-z]|[Kk]eras").is_match(self.message.head());
        let certain = &self.message.lines[..self.message.certain_lines];
        let is_named =
            !is_about_something_else && certain.iter().any(|line| ecosystem().is_named_by(&line.text));
        // An operator written in C++ leaves no frame of its own.
        let is_an_operator = stack.last().is_some_and(|innermost| {
            let is_runtime_error = self.message.exception_name() == Some("RuntimeError");
            let calls_it = pattern!(r"\b(?:torch|F|nn|dist)\.\w").is_match(&innermost.code);
            let could_be_it =
                pattern!(r"^(?:Runtime|Index|Type|Value|NotImplemented)Error").is_match(self.message.head());
            let is_explicit = innermost.code.starts_with("raise ") || innermost.code.starts_with("assert ");
            !is_explicit && ((calls_it && could_be_it) || (is_runtime_error && passes_through_pytorch))
        });
        is_named || is_an_operator || stack.last().is_some_and(frames::is_gpu_stack)
    }

    /// Help texts, test names and source code all quote errors that did not happen.
    fn is_only_mentioned(&self) -> bool {
        let before = match (self.kind(), &self.matched) {
            (Kind::BareLine, Some(matched)) => format!("{}{}", self.message.lead, matched.before),
            (Kind::Exception, _) if self.message.frames.is_empty() => self.message.lead.clone(),
            _ => return false,
        };
        let is_conditional = pattern!(concat!(
            r"\b(?:[Ii]f (?:you|it|this|the|an?|there)|[Ii]n case|[Tt]o (?:avoid|prevent)|[Ww]hen you|may|might|e\.g\.|such as)\b[^.:]*$",
            r"|^\s*(?:\d+\s+)?(?:raise|if|elif|except|assert|print|return|with|def|#)[ (]|\.py::\w+\[",
        ));
        let open_quote = pattern!(r#"(?:^|[\s(\[=])["'`“][^"'`”]*$"#).find(&before);
        let is_a_quotation = open_quote.is_some_and(|quote| {
            let introduction = &before[..quote.start()];
            let reports_a_failure =
                pattern!(r"(?i:error|err|fail\w*|exception|assertion|message|reason|detail|died)\b")
                    .is_match(introduction);
            // Some libraries print their whole message in quotes. Source code would indent it.
            let is_whole_line = before.len() == 1
                || (!self.message.lead.ends_with("  ") && before.len() == self.message.lead.len() + 1);
            !reports_a_failure && !is_whole_line
        });
        is_conditional.is_match(&before) || is_a_quotation
    }

    pub(super) fn headline(&self) -> String {
        let Some(matched) = &self.matched else { return self.message.one_line(0) };
        let lines = &self.message.lines;
        let mut message = match self.first_line() {
            0 => self.message.one_line(matched.first_line),
            key_line => lines[key_line].text.clone(),
        };
        // The signature shows that a sentence goes on over the next line.
        let is_unfinished = !lines[matched.first_line].text.ends_with(['.', ':', '!', ')']);
        if is_unfinished && matched.last_line == matched.first_line + 1 {
            message += matched.joint;
            message += &lines[matched.last_line].text;
        }
        message
    }

    pub(super) fn span(&self) -> Span {
        let (lines, first) = (&self.message.lines, self.first_line());
        let certain = if first == 0 { self.message.certain_lines - 1 } else { first };
        let reach = self.matched.as_ref().map_or(0, |matched| {
            if certain > 0 && matched.first_line <= certain { 0 } else { matched.last_line }
        });
        let last = reach.max(certain);
        lines[first].span.cover(lines[last].span)
    }

    fn first_line(&self) -> usize {
        let key_line = self.matched.as_ref().map_or(0, |matched| matched.first_line);
        let distance =
            self.message.lines[key_line].span.start.line.0 - self.message.lines[0].span.start.line.0;
        if distance > LONGEST_INTRODUCTION { key_line } else { 0 }
    }

    /// The card of the exception that passed this one on, which knows at least where it came from.
    pub(super) fn wrappers_card(&self, deck: &Deck) -> Option<Match> {
        let position = self.event.chain.iter().position(|message| std::ptr::eq(message, self.message))?;
        let wrapper =
            self.event.chain[..position].last().filter(|_| self.message.chaining == Chaining::Original)?;
        let mut matched =
            deck.select(wrapper, Surroundings::PyTorch, &evidence::frame_facts(self.event, wrapper))?;
        matched.values.insert("original".to_owned(), self.message.head().to_owned());
        Some(matched)
    }

    /// The user's innermost frame in this message, or else in the chain around it.
    pub(super) fn user_frame(&self) -> Option<&'a Frame> {
        let mut messages = std::iter::once(self.message).chain(&self.event.chain);
        messages.find_map(|message| frames::innermost_user_frame(&message.frames))
    }
}

fn role_without_card(message: &Message) -> Role {
    let exceptions = &ecosystem().exceptions;
    let is_one_of = |names: &[String]| names.iter().any(|name| message.exception_name() == Some(name));
    let is_raised_by_a_library = message.frames.last().is_none_or(frames::is_library);
    if is_one_of(&exceptions.wrappers) {
        Role::Wrapper
    } else if is_one_of(&exceptions.consequences)
        || (is_one_of(&exceptions.consequences_in_libraries) && is_raised_by_a_library)
        || message.head().starts_with("Fatal Python error")
        || is_a_librarys_own_affair(message)
    {
        Role::Consequence
    } else {
        Role::Symptom
    }
}

/// Such as a logger's failed upload: it arose in a background thread, far from the user's code and PyTorch.
fn is_a_librarys_own_affair(message: &Message) -> bool {
    let is_a_thread = message.frames.first().is_some_and(|frame| frame.path.ends_with("threading.py"));
    is_a_thread
        && message.frames.iter().all(|frame| frames::is_library(frame) && !frames::is_gpu_stack(frame))
}
