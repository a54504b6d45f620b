//! Collects the frames of one traceback, in any of the styles that Python tools print.

use super::event::Frame;
use crate::base::pattern::pattern;
use crate::base::position::Position;

/// Of a deeper traceback, the outermost frames are dropped.
const MAX_FRAMES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    IPython,
    Rich,
    Pytest,
}

pub(super) struct Traceback {
    pub(super) start: Position,
    pub(super) style: Style,
    pub(super) frames: Vec<Frame>,
    frame_indent: usize,
    lines_since_frame: usize,
    foreign_lines: usize,
    /// The start of a path that was too long for rich's box.
    broken_path: String,
    /// pytest shows a frame's code before its place.
    code_ahead: String,
}

impl Traceback {
    pub(super) fn new(start: Position, style: Style) -> Self {
        Self {
            start,
            style,
            frames: Vec::new(),
            frame_indent: 0,
            lines_since_frame: 0,
            foreign_lines: 0,
            broken_path: String::new(),
            code_ahead: String::new(),
        }
    }

    /// The style of traceback that this line belongs to, if it is not the plain one.
    pub(super) fn style_of(text: &str) -> Option<Style> {
        let trimmed = text.trim();
        if trimmed.starts_with(['│', '╭', '╰']) || trimmed.ends_with('│') {
            Some(Style::Rich)
        } else if trimmed.starts_with("File \"") {
            None
        } else if pattern!(r"^_{3,} \S.* _{3,}$|^\S+\.py:\d+:(?: in \S+)?$").is_match(trimmed) {
            Some(Style::Pytest)
        } else if pattern!(r"^-{1,4}> *\d+ |^\w+ {2,}Traceback \(").is_match(trimmed)
            || ipython_frame(trimmed).is_some()
        {
            Some(Style::IPython)
        } else {
            None
        }
    }

    pub(super) fn push(&mut self, frame: Frame, indent: usize) {
        if self.frames.len() == MAX_FRAMES {
            self.frames.drain(..MAX_FRAMES / 2);
        }
        self.frames.push(frame);
        self.frame_indent = indent;
        self.lines_since_frame = 0;
        self.foreign_lines = 0;
    }

    /// Takes the line if it is a frame's place or source in this traceback's style.
    pub(super) fn take(&mut self, text: &str) -> bool {
        let indent = text.len() - text.trim_start().len();
        let trimmed = text.trim();
        self.lines_since_frame += 1;
        let taken = trimmed.is_empty()
            || match self.style {
                Style::Plain => self.take_plain(trimmed, indent),
                Style::IPython => self.take_ipython(trimmed, indent),
                Style::Rich => self.take_rich(trimmed),
                Style::Pytest => self.take_pytest(trimmed, indent),
            };
        self.foreign_lines += usize::from(!taken);
        taken
    }

    /// Whether the next line could be the exception, with nothing foreign in between.
    pub(super) fn is_unbroken(&self) -> bool {
        !self.frames.is_empty() && self.foreign_lines == 0
    }

    pub(super) fn awaits_code(&self) -> bool {
        self.style == Style::Plain && !self.frames.is_empty() && self.lines_since_frame == 0
    }

    /// Whether so much else has been printed that its exception is not coming.
    pub(super) fn is_abandoned(&self) -> bool {
        self.foreign_lines > if self.style == Style::Pytest { 200 } else { 20 }
    }

    fn take_plain(&mut self, code: &str, indent: usize) -> bool {
        if self.frames.is_empty() {
            return false;
        }
        if self.lines_since_frame == 1 {
            self.set_code(code);
        }
        self.lines_since_frame == 1 || indent > self.frame_indent || code.starts_with(['^', '~', '.', '['])
    }

    fn take_ipython(&mut self, text: &str, indent: usize) -> bool {
        if let Some(frame) = ipython_frame(text) {
            self.push(frame, indent);
        } else if let Some(arrow) = pattern!(r"^-*> *(\d+) ?(.*)").captures(text) {
            self.set_line_and_code(&arrow[1], &arrow[2]);
        } else if self.lines_since_frame == 1
            && indent > self.frame_indent
            && !text.starts_with(char::is_numeric)
        {
            self.set_code(text);
        } else {
            return indent > self.frame_indent + 1 || pattern!(r"^\d+(?: |$)|^\(?\.\.\.").is_match(text);
        }
        true
    }

    fn take_rich(&mut self, text: &str) -> bool {
        let inside = text.trim_start_matches('│').trim_end_matches('│').trim_end();
        if let Some(arrow) = pattern!(r"^ [❱>] +(\d+)[ │]*(.*)").captures(inside) {
            self.set_line_and_code(&arrow[1], &arrow[2]);
        } else if pattern!(r"^ ?[^\s│╭╰]").is_match(inside) && !inside.starts_with(" in ") {
            self.broken_path.push_str(inside.trim_start());
            let place = pattern!(r"^(.+\.py|<.+>):(\d+)(?: in ?(\S*))?$").captures(&self.broken_path);
            if let Some(frame) = place.and_then(|place| frame_from(&place)) {
                self.push(frame, 0);
                self.broken_path.clear();
            }
        } else {
            self.broken_path.clear();
        }
        Self::style_of(text) == Some(Style::Rich)
    }

    fn take_pytest(&mut self, text: &str, indent: usize) -> bool {
        if let Some(mut frame) = pytest_frame(text) {
            frame.code = std::mem::take(&mut self.code_ahead);
            self.push(frame, indent);
        } else if let Some(code) = text.strip_prefix("> ") {
            self.code_ahead = code.trim().to_owned();
        } else if self.lines_since_frame == 1
            && self.frames.last().is_some_and(|last| !last.function.is_empty())
        {
            self.set_code(text);
        } else {
            return indent > 1 || pattern!(r"^[_ ]+$|^_{3,} |^\w+ += ").is_match(text);
        }
        true
    }

    /// The code that pytest marked in the frame whose place follows the exception.
    pub(super) fn take_code_ahead(&mut self) -> String {
        std::mem::take(&mut self.code_ahead)
    }

    fn set_line_and_code(&mut self, line: &str, code: &str) {
        if let (Some(frame), Ok(line)) = (self.frames.last_mut(), line.parse())
            && frame.code.is_empty()
        {
            frame.line = line;
            self.set_code(code.trim());
        }
    }

    fn set_code(&mut self, code: &str) {
        if let Some(frame) = self.frames.last_mut() {
            code[..code.floor_char_boundary(300)].clone_into(&mut frame.code);
        }
    }
}

pub(super) fn pytest_frame(text: &str) -> Option<Frame> {
    frame_from(&pattern!(r"^(\S+\.py):(\d+):(?: in (\S+)| \w+)?$").captures(text)?)
}

fn ipython_frame(text: &str) -> Option<Frame> {
    let form = if text.starts_with("File ") {
        pattern!(r"^File ([^\x22].*?):(\d+)(?:,? in ([^\s(]+).*)?$")
    } else if text.starts_with("Cell ") || text.starts_with("Input ") {
        pattern!(r"^(?:Cell|Input) (In ?\[\d+\])(?:, line (\d+))?(?:, in ([^\s(]+))?")
    } else if text.contains(" in ") && (text.contains(".py") || text.contains('>')) {
        // Colab turns the path into a Markdown link when it is copied.
        pattern!(r"^\[?((?:[/~<.]|[A-Z]:\\).*?(?:\.py|>))(?:\]\(\S+\))?() in ([^\s(]+)")
    } else {
        return None;
    };
    frame_from(&form.captures(text)?)
}

fn frame_from(place: &regex::Captures) -> Option<Frame> {
    let group = |index| place.get(index).map_or("", |group| group.as_str());
    let line = if group(2).is_empty() { 0 } else { group(2).parse().ok()? };
    Some(Frame { path: group(1).to_owned(), line, function: group(3).to_owned(), code: String::new() })
}
