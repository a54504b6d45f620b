//! Recognises the lines that give a log its structure, wherever on the line they start.

use std::sync::LazyLock;

use memchr::memmem;

use super::event::{Chaining, Frame};
use super::keywords::KEYWORDS;
use crate::base::pattern::pattern;

#[derive(Debug, PartialEq)]
pub(super) enum Landmark {
    /// `nested` if the traceback is quoted by the exception before it.
    Header {
        at: usize,
        nested: bool,
    },
    /// `innermost_first` in the interpreter's dump after a crash.
    Frame {
        at: usize,
        frame: Frame,
        innermost_first: bool,
    },
    Chain(Chaining),
    Exception {
        at: usize,
    },
    /// `at` is where the file's name starts, if there is one, and `message` where the category does.
    Warning {
        at: usize,
        message: usize,
        frame: Option<Frame>,
    },
    KernelAssertion {
        at: usize,
    },
    Crash {
        at: usize,
    },
}

/// The first landmark on the line.
pub(super) fn find(text: &str) -> Option<Landmark> {
    // Most landmarks are frames, and only a chain outranks one that opens its line.
    if text.trim_start().starts_with("File \"")
        && !text.contains("above exception")
        && let Some(frame) = frame(text)
    {
        return Some(frame);
    }
    if !KEYWORDS.is_match(text) {
        return None;
    }
    let finders: [(&[&str], Finder); 7] = [
        (&["Traceback "], header),
        (&[", line "], frame),
        (&["Warning:"], warning),
        (&["ssertion"], kernel_assertion),
        (&["what():", "atal ", " error (", "GPUassert"], crash),
        (&["Error", "Exception", "Interrupt", "StopIteration", ".exc.", ".errors."], exception),
        (&["above exception"], chain),
    ];
    // Testing for a word first spares most lines the patterns, and start-up their compilation.
    let likely = finders.into_iter().filter(|(words, _)| words.iter().any(|word| text.contains(word)));
    likely.filter_map(|(_, finder)| finder(text)).min_by_key(Landmark::start)
}

type Finder = fn(&str) -> Option<Landmark>;

/// Whether the line is worded as an error, so that it is worth trying against every signature.
pub(super) fn is_alarming(text: &str) -> bool {
    let wording = pattern!(concat!(
        r"[Ee]rror ?:|ERROR|FATAL|CRITICAL|WARN|[Ww]arning:|[Ff]atal|NVRM|exit ?code|terminate called",
        r"|Killed|Terminated|[Ss]egmentation fault|Abort|core dumped|[Bb]us error|Illegal ins|[Ee]xception",
        r"|error[ =]\d|(?:alloc|free|_chunk)\(\): |double free|(?:zsh|fish): |\d killed |[Aa]ssertion",
    ));
    wording.is_match(text)
}

/// Whether the line says that someone pressed Ctrl-C.
pub(crate) fn reports_an_interrupt(text: &str) -> bool {
    ["eyboard", "ignal", "SIGINT", "exitcode"].iter().any(|word| text.contains(word))
        && pattern!(concat!(
            r"[Kk]eyboard ?[Ii]nterrupt|got signal: 2\b|Received 2 death",
            r"|(?:signal|[Rr]eceived) (?:Signals\.)?SIGINT|exitcode ?: -2\b",
        ))
        .is_match(text)
}

/// Whether the line belongs to a traceback of IPython, rich or pytest.
pub(super) fn hints_at_traceback(text: &str) -> bool {
    pattern!(r"(?:^|\s)-{2,4}> +\d+ |│ ❱ |= FAILURES =").is_match(text)
}

/// An exception whose name does not show that it is one, such as `queue.Empty`. Only a traceback before
/// the line makes that certain.
pub(super) fn could_name_an_exception(text: &str) -> bool {
    pattern!(r"^(?:(?:[A-Za-z_]\w*\.)+[A-Z]\w*[a-z]\w*|(?:[A-Z]+[a-z\d]+){2,}[A-Z]*|Exception|Unsupported|Empty|\w+\.(?:error|timeout|gaierror))(?::\s|:?\s*$)")
        .is_match(text)
}

impl Landmark {
    fn start(&self) -> usize {
        match *self {
            Self::Chain(_) => 0,
            Self::Header { at, .. }
            | Self::Frame { at, .. }
            | Self::Exception { at }
            | Self::Warning { at, .. }
            | Self::KernelAssertion { at }
            | Self::Crash { at } => at,
        }
    }
}

fn header(text: &str) -> Option<Landmark> {
    let form = pattern!(
        r"(?:Original |\w+Error: |\w+ {2,}|Exception Group )?Traceback (?:\(most recent call last\)|of TorchScript)"
    );
    let found = form.find(text)?;
    let nested = ["Original", "Error: ", "TorchScript"].iter().any(|sign| found.as_str().contains(sign));
    Some(Landmark::Header { at: found.start(), nested })
}

fn frame(text: &str) -> Option<Landmark> {
    static OPENING: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new("File \""));
    let at = OPENING.find(text.as_bytes())?;
    let (path, rest) = text[at + OPENING.needle().len()..].split_once('"')?;
    let number = rest.strip_prefix(", line ")?;
    let (line, rest) = number.split_at(number.bytes().take_while(u8::is_ascii_digit).count());
    let named = rest.strip_prefix(',').unwrap_or(rest).strip_prefix(" in ");
    let function = named.and_then(|name| name.split_whitespace().next()).unwrap_or_default().to_owned();
    let frame = Frame { path: path.to_owned(), line: line.parse().ok()?, function, code: String::new() };
    Some(Landmark::Frame { at, frame, innermost_first: rest.starts_with(" in ") })
}

fn chain(text: &str) -> Option<Landmark> {
    if text.contains("The above exception was the direct cause") {
        return Some(Landmark::Chain(Chaining::RaisedFrom));
    }
    text.contains("During handling of the above exception")
        .then_some(Landmark::Chain(Chaining::RaisedWhileHandling))
}

fn exception(text: &str) -> Option<Landmark> {
    let form = pattern!(concat!(
        r"(?:[A-Za-z_]\w*\.)*(?:[A-Z_a-z]\w*(?:Error|Exception)|Exception|ExceptionGroup|KeyboardInterrupt|StopIteration)",
        r"(?:\(\w+\))?(?::(?:\s|$)|\s*$)|\b(?:torch|triton)\.[a-z_.]+\.[A-Z]\w+: ",
    ));
    let found = form.find(text)?;
    let before = &text[..found.start()];
    let is_source = pattern!(r"\b(?:except|raise|class|import|def|as)\b[\w\s.,(]*$|(?:^|\s)#\s|\.py:\d+: $")
        .is_match(before);
    // A name with no message is too little to go on in the middle of a sentence.
    let is_bare_name = !found.as_str().contains(':') && pattern!(r"[a-z,=(]\s*$|[a-z]: $").is_match(before);
    let is_metric = pattern!(r"^-?\d+\.\d+(?:e-?\d+)?(?:$|[\s,%])").is_match(&text[found.end()..]);
    // `python -m` quotes the exception in a sentence, all of which is the message.
    let is_quoted = before.contains("while finding module spec");
    (!is_source && !is_bare_name && !is_metric && !is_quoted)
        .then_some(Landmark::Exception { at: found.start() })
}

fn warning(text: &str) -> Option<Landmark> {
    let category = pattern!(r"\b[A-Z]\w*Warning:(?:\s|$)|\.(?:cpp|cu|mm|h):\d+\] Warning: ").find(text)?;
    let message = category.start() + category.as_str().find("] ").map_or(0, |bracket| bracket + 2);
    let Some(place) = pattern!(r"((?:[A-Za-z]:)?[^\s:\]]+):(\d+): $").captures(&text[..message]) else {
        return Some(Landmark::Warning { at: message, message, frame: None });
    };
    let (function, code) = Default::default();
    let frame = Frame { path: place[1].to_owned(), line: place[2].parse().ok()?, function, code };
    Some(Landmark::Warning { at: place.get_match().start(), message, frame: Some(frame) })
}

fn kernel_assertion(text: &str) -> Option<Landmark> {
    let thread = pattern!(
        r"block: \[\d+, ?\d+, ?\d+\], thread: \[\d+, ?\d+, ?\d+\]:? Assertion|Device-side assertion"
    )
    .find(text)?;
    let file = pattern!(r"(?:\b[A-Za-z]:)?[^\s:\]]+:\d+: ").find_iter(&text[..thread.start()]).last();
    Some(Landmark::KernelAssertion { at: file.map_or(thread.start(), |file| file.start()) })
}

/// Kernel libraries print `CUDA error (file:line): ...` or `GPUassert: ...`, and exit on the spot.
fn crash(text: &str) -> Option<Landmark> {
    let form = pattern!(concat!(
        r"what\(\): +|Fatal Python error: |Windows fatal exception: ",
        r"|(?:CUDA|HIP) error \([^\s()]+:\d+\): |GPUassert: [A-Za-z].* \S+ \d+\s*$",
    ));
    let found = form.find(text)?;
    Some(Landmark::Crash { at: if found.as_str().starts_with("what") { found.end() } else { found.start() } })
}
