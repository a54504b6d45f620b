//! Assembles the lines of one process into events.

use super::caught;
use super::event::{Chaining, Event, Frame, Kind, Message};
use super::landmark::{self, Landmark};
use super::message::{self, Continuation};
use super::prefixed_line::PrefixedLine;
use super::traceback::{self, Style, Traceback};
use crate::base::pattern::pattern;

const MAX_CHAIN: usize = 32;

#[derive(Default)]
pub(super) struct Assembler<'a> {
    finished: Vec<Event>,
    /// The latest event, which a chained exception may still extend.
    current: Option<Event>,
    /// The first line of the latest message, while further lines may continue it.
    open_message: Option<PrefixedLine<'a>>,
    traceback: Option<Traceback>,
    /// The first line of `traceback`, if that has Python's header.
    header: Option<PrefixedLine<'a>>,
    /// How the next exception will relate to `current`.
    next_chaining: Option<Chaining>,
    /// The last line that was part of nothing, which may say that the next traceback was caught.
    remark: &'a str,
    /// Frames that follow the latest message are where it arose, as in Dynamo's "from user code:".
    takes_frames: bool,
    /// The remark said that `current` was caught, which holds only if the program goes on.
    caught_if_output_follows: bool,
    /// The last line of the message ended in one space, as word-wrapped text does.
    wraps_on: bool,
    pytest_code: String,
}

impl<'a> Assembler<'a> {
    /// Returns whether the line is accounted for. One that is not may be a bare message.
    pub(super) fn read(&mut self, printed: PrefixedLine<'a>) -> bool {
        let text = printed.text();
        let landmark = landmark::find(text);
        if self.read_trailing_frame(printed) || self.read_decorated_traceback(printed, landmark.as_ref()) {
            return true;
        }
        match landmark {
            Some(Landmark::Header { at, nested }) => self.start_traceback(printed, &text[..at], nested),
            Some(Landmark::Frame { at, frame, innermost_first }) => {
                self.read_frame(printed, at, frame, innermost_first)
            }
            Some(Landmark::Chain(chaining)) => {
                self.next_chaining = Some(chaining);
                self.open_message = None;
            }
            Some(Landmark::Exception { at }) if !self.is_source_or_prose(printed, at) => {
                self.start_exception(printed, at)
            }
            Some(Landmark::Warning { message: at, frame, .. }) => {
                self.start_event(printed, Kind::Warning, at, frame)
            }
            Some(Landmark::KernelAssertion { at }) => {
                self.start_event(printed, Kind::KernelAssertion, at, None)
            }
            Some(Landmark::Crash { at }) => self.start_event(printed, Kind::Crash, at, None),
            Some(Landmark::Exception { .. }) | None => return self.read_unmarked(printed),
        }
        true
    }

    pub(super) fn has_ended_in_trouble(&self) -> bool {
        self.current.as_ref().is_some_and(|event| event.chain[0].kind != Kind::Warning)
    }

    pub(super) fn finish(mut self) -> Vec<Event> {
        self.adopt_frames();
        self.finish_event();
        self.finish_cut_off_traceback();
        self.finished
    }

    fn finish_cut_off_traceback(&mut self) {
        let (Some(header), Some(traceback)) = (self.header, self.traceback.take()) else { return };
        if traceback.start == header.span().start && !caught::is_pythons_own_remark(self.remark) {
            let message = Message { frames: traceback.frames, ..header.message(Kind::CutOffTraceback, 0) };
            self.finished.push(Event::new(message, traceback.start));
        }
    }

    fn finish_event(&mut self) {
        self.finished.extend(self.current.take());
        self.open_message = None;
        self.next_chaining = None;
        self.takes_frames = false;
        self.caught_if_output_follows = false;
        self.wraps_on = false;
    }

    /// pytest names the innermost frame after the exception.
    fn read_trailing_frame(&mut self, printed: PrefixedLine) -> bool {
        let text = printed.text().trim();
        let Some(event) = self.current.as_mut().filter(|event| event.contained) else { return false };
        let Some(frame) =
            traceback::pytest_frame(text).filter(|frame| frame.function.is_empty() && !text.ends_with(':'))
        else {
            return false;
        };
        last_message(event).frames.push(Frame { code: std::mem::take(&mut self.pytest_code), ..frame });
        event.extent.end = printed.span().end;
        self.open_message = None;
        true
    }

    /// Reads a line of a traceback by IPython, rich or pytest. These quote much source, in which anything
    /// may look like a landmark.
    fn read_decorated_traceback(&mut self, printed: PrefixedLine, landmark: Option<&Landmark>) -> bool {
        let text = printed.text();
        let is_header = matches!(landmark, Some(Landmark::Header { .. }));
        let starts_anew = is_header || text.trim_start().starts_with("___");
        // loguru draws the values of a plain frame's variables with the lines of rich's box.
        let is_plain =
            self.traceback.as_ref().is_some_and(|open| open.style == Style::Plain && open.is_unbroken());
        if let Some(style) =
            Traceback::style_of(text).filter(|&style| !(is_plain && style == Style::Rich && !is_header))
            && (starts_anew || self.traceback.as_ref().is_none_or(|open| open.style != style))
        {
            let start = self.traceback.take().filter(|open| open.frames.is_empty() && !starts_anew);
            self.traceback =
                Some(Traceback::new(start.map_or_else(|| printed.span().start, |open| open.start), style));
            self.open_message = None;
            if is_header {
                return true;
            }
        }
        let is_exception =
            printed.prefix.from_pytest || landmark == Some(&Landmark::Exception { at: printed.indent() });
        self.traceback.as_mut().is_some_and(|open| match open.style {
            Style::Plain => false,
            Style::Pytest => !printed.prefix.from_pytest && open.take(text),
            Style::IPython | Style::Rich => !is_exception && open.take(text),
        })
    }

    fn start_traceback(&mut self, printed: PrefixedLine<'a>, before: &'a str, nested: bool) {
        self.adopt_frames();
        if nested || self.message_introduces_more() {
            self.next_chaining = self.current.as_ref().map(|_| Chaining::Original);
        }
        if !before.trim().is_empty() {
            self.remark = before;
        }
        self.traceback = Some(Traceback::new(printed.span().start, Style::Plain));
        self.header = Some(printed);
        self.open_message = None;
        self.takes_frames = false;
    }

    fn read_frame(&mut self, printed: PrefixedLine, at: usize, frame: Frame, innermost_first: bool) {
        if innermost_first && let Some(event) = &mut self.current {
            event.extent.end = printed.span().end;
            let frames = &mut last_message(event).frames;
            if self.takes_frames && frames.len() < 100 {
                frames.insert(0, frame);
            }
            return;
        }
        // Dynamo also quotes frames in comments, to explain a value.
        if printed.text()[..at].ends_with("# ") {
            return;
        }
        if self.traceback.as_ref().is_none_or(|open| open.style != Style::Plain) {
            self.takes_frames = self.message_introduces_more();
            self.traceback = Some(Traceback::new(printed.span().start, Style::Plain));
        }
        if let Some(open) = &mut self.traceback {
            open.push(frame, printed.indent());
        }
        self.open_message = None;
    }

    /// Whether the latest message ends in a colon, and so announces what comes next.
    fn message_introduces_more(&self) -> bool {
        let (Some(_), Some(message)) =
            (self.open_message, self.current.as_ref().and_then(|event| event.chain.last()))
        else {
            return false;
        };
        let last = &message.lines[message.lines.len() - 1].text;
        let is_announcement =
            pattern!(r"user code:$|following (?:error|exception)[^.]*:$|RayTaskError|ray::").is_match(last);
        is_announcement || (message.lines.len() == message.certain_lines && last.ends_with(':'))
    }

    fn is_source_or_prose(&self, printed: PrefixedLine, at: usize) -> bool {
        let is_mid_line = at > printed.indent();
        let is_code = self.traceback.as_ref().is_some_and(Traceback::awaits_code) && printed.indent() >= 4;
        let is_in_message = self.open_message.is_some_and(|head| printed.indent() > head.indent());
        // NCCL names its status, which reads like an exception, on the second line of PyTorch's message.
        let is_nccl_status = self.open_message.is_some() && printed.text()[at..].starts_with("nccl");
        is_nccl_status || (is_mid_line && (is_code || is_in_message))
    }

    fn start_exception(&mut self, printed: PrefixedLine<'a>, at: usize) {
        let announced = self.message_introduces_more() || self.takes_frames && self.traceback.is_some();
        let is_chainable = self.current.as_ref().is_some_and(|event| event.chain[0].kind == Kind::Exception);
        let chaining =
            self.next_chaining.take().or(announced.then_some(Chaining::Original)).filter(|_| is_chainable);
        let mut traceback = self.traceback.take();
        let style = traceback.as_ref().map(|open| open.style);
        self.pytest_code = traceback.as_mut().map(Traceback::take_code_ahead).unwrap_or_default();

        let mut message = printed.message(Kind::Exception, at);
        message.lines[0].text = message::without_echo(message.head());
        let start = traceback.as_ref().map_or(message.lines[0].span.start, |open| open.start);
        message.frames = traceback.map(|open| open.frames).unwrap_or_default();
        match (chaining, &mut self.current) {
            (Some(chaining), Some(event)) if event.chain.len() < MAX_CHAIN => {
                event.extent.end = message.lines[0].span.end;
                event.chain.push(Message { chaining, ..message });
            }
            _ => {
                self.finish_event();
                let in_repl = message.frames.first().is_some_and(|frame| frame.path == "<stdin>");
                let contained = in_repl
                    || printed.prefix.from_pytest
                    || matches!(style, Some(Style::IPython | Style::Pytest));
                let handled = caught::is_pythons_own_remark(self.remark) || caught::says_so(&message.lead);
                let reaches_the_top =
                    message.frames.first().is_some_and(|frame| frame.function == "<module>");
                let introduces_it = !reaches_the_top || self.remark.ends_with(':');
                self.caught_if_output_follows = introduces_it && caught::says_so(self.remark);
                self.current = Some(Event { contained, handled, ..Event::new(message, start) });
            }
        }
        self.open_message = Some(printed);
        self.takes_frames = false;
        self.remark = "";
        self.wraps_on = message::wraps_on(printed.text());
    }

    fn start_event(&mut self, printed: PrefixedLine<'a>, kind: Kind, at: usize, frame: Option<Frame>) {
        self.adopt_frames();
        self.finish_event();
        let message = Message { frames: frame.into_iter().collect(), ..printed.message(kind, at) };
        self.current = Some(Event::new(message, printed.span().start));
        self.open_message = Some(printed);
        self.takes_frames = kind == Kind::Crash && self.traceback.is_none();
    }

    fn read_unmarked(&mut self, printed: PrefixedLine<'a>) -> bool {
        let text = printed.text().trim();
        if let Some(open) = &mut self.traceback {
            if open.is_unbroken()
                && !self.takes_frames
                && printed.indent() < 4
                && landmark::could_name_an_exception(text)
                || printed.prefix.from_pytest && landmark::could_name_an_exception(text)
            {
                self.start_exception(printed, printed.indent());
                return true;
            }
            if open.style == Style::Plain && printed.record_shape().is_none() && open.take(printed.text()) {
                return true;
            }
            if open.is_abandoned() {
                self.traceback = None;
            }
            self.adopt_frames();
        }
        if text.is_empty() {
            return true;
        }
        if self.read_after_message(printed) {
            return true;
        }
        self.remark = text;
        if let Some(event) = self.current.as_mut().filter(|event| event.chain[0].kind == Kind::Exception) {
            let is_right_after = printed.line.first.start.line.0 <= event.extent.end.line.0 + 2;
            let excuses_it = is_right_after && caught::announces_a_retry(text);
            let goes_on = std::mem::take(&mut self.caught_if_output_follows) && !caught::gives_up(text);
            event.handled |= excuses_it || goes_on;
            // A line that excuses one traceback says nothing of the next.
            if excuses_it {
                self.remark = "";
            }
        }
        false
    }

    /// Gives the frames that followed a message to that message.
    fn adopt_frames(&mut self) {
        if self.takes_frames
            && let Some(event) = &mut self.current
            && let Some(traceback) = self.traceback.take()
        {
            last_message(event).frames.extend(traceback.frames);
            self.takes_frames = false;
        }
    }

    fn read_after_message(&mut self, printed: PrefixedLine) -> bool {
        let text = printed.text().trim();
        let Some(event) = &mut self.current else { return false };
        let is_near = printed.line.first.start.line.0 <= event.extent.end.line.0 + 3;
        if is_near && pattern!(r"^frame #\d+: |^<omitting python frames>|^[0-9A-F]{32} ").is_match(text) {
            event.extent.end = printed.span().end;
            self.open_message = None;
            return true;
        }
        if event.chain[0].kind == Kind::Crash && pattern!(r"^(?:Current t|T)hread 0x").is_match(text) {
            let frames = &mut last_message(event).frames;
            self.takes_frames = frames.is_empty() || text.starts_with("Current");
            frames.retain(|_| !self.takes_frames);
            return true;
        }
        let Some(head) = self.open_message else { return false };
        let message = last_message(event);
        if std::mem::take(&mut self.wraps_on)
            && printed.indent() <= head.indent()
            && printed.record_shape().is_none()
        {
            let rest = printed.message_line(0);
            let last = message.lines.last_mut().expect("a message has a line");
            last.text = message::shortened(&format!("{} {}", last.text, rest.text));
            last.span.end = rest.span.end;
            event.extent.end = rest.span.end;
            self.wraps_on = message::wraps_on(printed.text());
            return true;
        }
        let is_new_record = printed.record_shape().is_some_and(|shape| Some(shape) != head.record_shape());
        let line = printed.line_after(head);
        let is_indented = printed.indent() > head.indent() || printed.prefix.from_pytest;
        let continuation = message::continuation(message, &line.text, is_indented).filter(|_| !is_new_record);
        let end = line.span.end;
        match continuation {
            Some(continuation) => message::extend(message, line, continuation),
            None => self.open_message = None,
        }
        let is_certain = continuation == Some(Continuation::Certain);
        if is_certain {
            event.extent.end = end;
        }

        is_certain
    }
}

fn last_message(event: &mut Event) -> &mut Message {
    event.chain.last_mut().expect("a chain is never empty")
}
