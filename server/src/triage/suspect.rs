//! Judges one event on its own: which message of its chain matters, its card, and how much it explains.

use super::{ending, involvement, mention};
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
    pub(super) surroundings: Surroundings,
    /// It was caught, and much output came before the next error.
    pub(super) is_outlived: bool,
}

impl<'a> Suspect<'a> {
    /// `None` for what is no trouble at all: an unknown warning, or a sentence that mentions an error.
    pub(super) fn new(event: &'a Event, deck: &Deck) -> Option<Self> {
        Self::in_surroundings(event, involvement::surroundings(event), deck)
    }

    pub(super) fn in_surroundings(event: &'a Event, surroundings: Surroundings, deck: &Deck) -> Option<Self> {
        let mut chain = event.chain.iter().map(|message| {
            let matched = deck.select(message, surroundings, &evidence::frame_facts(event, message));
            // General advice says nothing about what caused what, so it is only added to the verdict.
            let matched = matched.filter(|matched| !matched.card.is_general());
            let role = matched
                .as_ref()
                .map_or_else(|| role_without_card(event, message), |matched| matched.card.role);
            Self { event, message, matched, role, surroundings, is_outlived: false }
        });
        let first = chain.next()?;
        let suspect =
            chain.fold(first, |best, next| if next.explains_more_than(&best) { next } else { best });
        let is_reportable =
            suspect.matched.is_some() || !matches!(suspect.message.kind, Kind::Warning | Kind::BareLine);
        let is_only_mentioned = || mention::is_only_mentioned(suspect.message, suspect.matched.as_ref());
        ((is_reportable || suspect.is_interrupt()) && !is_only_mentioned()).then_some(suspect)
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
        is_quoted
            || self.explains(earlier)
            || weight(self) > weight(earlier)
            || (weight(self) == weight(earlier) && wins_a_tie)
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
            Kind::CutOffTraceback => Severity::Hint,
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

    pub(super) fn seems_caught(&self) -> bool {
        self.kind() == Kind::Exception
            && !self.event.contained
            && !self.message.frames.is_empty()
            && !ending::reaches_a_top(self.event)
    }

    pub(super) fn ends_a_run(&self) -> bool {
        self.severity() == Severity::Error && ending::could_end_a_run(self.event, self.message)
    }

    /// An uncaught `KeyError` or the like, which needs no card to be known for a cause.
    pub(super) fn is_a_plain_mistake(&self) -> bool {
        self.matched.is_none()
            && self.role == Role::Symptom
            && is_one_of(&ecosystem().exceptions.causes, self.message)
            && ending::reaches_a_top(self.event)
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

    /// Whether a card knows it or PyTorch had a part in it, whatever else the log holds.
    pub(super) fn concerns_pytorch(&self) -> bool {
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
        involvement::is_raised_by_pytorch(self.event, self.message)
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

fn role_without_card(event: &Event, message: &Message) -> Role {
    let exceptions = &ecosystem().exceptions;
    let is_raised_by_a_library = message.frames.last().is_none_or(frames::is_library);
    if is_one_of(&exceptions.wrappers, message) {
        Role::Wrapper
    } else if is_one_of(&exceptions.consequences, message)
        || (is_one_of(&exceptions.consequences_in_libraries, message) && is_raised_by_a_library)
        || message.head().starts_with("Fatal Python error")
        || ending::is_a_librarys_own_affair(event, message)
    {
        Role::Consequence
    } else {
        Role::Symptom
    }
}

fn is_one_of(names: &[String], message: &Message) -> bool {
    names.iter().any(|name| message.exception_name() == Some(name))
}
