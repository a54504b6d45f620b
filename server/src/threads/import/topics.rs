//! Cuts a stream of JSON into topics, and finds its footing again after a broken one.
//!
//! An array, JSON lines and a single topic are all objects with `[`, `]`, `,` and blanks between them.
//! After damage nothing is known about depth or quotes, so reading goes on at the next object that has a
//! `"post_stream"` key. Only real topics have one; those in `suggested_topics` do not.

use std::borrow::Cow;
use std::io::{self, Read};

use memchr::{memchr_iter, memchr3, memmem};
use regex::Captures;

use super::input::decode;
use super::{Found, Sink};
use crate::base::pattern::pattern;
use crate::threads::Address;
use crate::threads::topic::Topic;

/// A thread of a thousand posts is about 4 MB.
const LARGEST_TOPIC: usize = 32_000_000;
const READ_SIZE: usize = 1 << 20;
const LANDMARK: &[u8] = b"\"post_stream\"";

pub(super) fn read(source: impl Read, forum: &Address, sink: Sink) -> anyhow::Result<()> {
    let mut stream = Stream { source, buffer: Vec::new(), start: 0, line: 1, offset: 0, end: None };
    let mut is_in_array = false;
    while let Some(&byte) = stream.ahead(1).first() {
        if b"[], \t\r\n".contains(&byte) {
            is_in_array = byte == b'[' || (is_in_array && byte != b']');
            stream.advance(1);
            continue;
        }
        let (line, offset) = (stream.line, stream.offset);
        let parsed = if byte == b'{' { stream.topic() } else { Err("text that is not a topic".to_owned()) };
        let reason = match parsed {
            Ok((length, topic)) if !topic.is_public() => {
                stream.advance(length);
                sink(Found::NotPublic)?;
                continue;
            }
            Ok((length, topic)) => match topic.thread(forum) {
                Ok(thread) => {
                    stream.advance(length);
                    if topic.has_overlong_post() {
                        sink(Found::Overlong { line })?;
                    }
                    sink(Found::Thread(thread, topic.extent()))?;
                    continue;
                }
                Err(error) => {
                    // An object that wraps a topic is searched for it.
                    if topic.number().is_none()
                        && memmem::find(&stream.ahead(length)[..length], LANDMARK).is_some()
                    {
                        stream.skip_to_next_topic();
                    } else {
                        stream.advance(length);
                    }
                    format!("an object that is not a Discourse topic: {error}")
                }
            },
            Err(reason) => {
                stream.skip_to_next_topic();
                is_in_array &= !stream.ahead(1).is_empty();
                reason
            }
        };
        sink(Found::Broken { line, reason: format!("{reason} (bytes {offset} to {})", stream.offset) })?;
    }
    let reason = match stream.end {
        Some(Err(error)) => format!("the rest of the file: {error}"),
        _ if is_in_array => {
            "the rest of the array: the file is cut off before its closing bracket".to_owned()
        }
        _ => return Ok(()),
    };
    sink(Found::Broken { line: stream.line, reason })
}

struct Stream<R> {
    source: R,
    buffer: Vec<u8>,
    /// Where the unread part of `buffer` starts, and its line and byte in the whole text.
    start: usize,
    line: u64,
    offset: u64,
    /// How the source ended, once it has.
    end: Option<io::Result<()>>,
}

impl<R: Read> Stream<R> {
    /// The unread bytes: at least `wanted` of them, unless the source ends sooner.
    fn ahead(&mut self, wanted: usize) -> &[u8] {
        while self.buffer.len() - self.start < wanted && self.end.is_none() {
            self.buffer.drain(..std::mem::take(&mut self.start));
            match self.source.by_ref().take(READ_SIZE as u64).read_to_end(&mut self.buffer) {
                Ok(READ_SIZE) => {}
                result => self.end = Some(result.map(drop)),
            }
        }
        &self.buffer[self.start..]
    }

    fn advance(&mut self, length: usize) {
        self.line += memchr_iter(b'\n', &self.buffer[self.start..][..length]).count() as u64;
        self.start += length;
        self.offset += length as u64;
    }

    /// The object that starts here and its length, or what is wrong with it.
    fn topic(&mut self) -> Result<(usize, Topic), String> {
        let mut wanted = 1;
        loop {
            let bytes = self.ahead(wanted);
            match object_length(bytes) {
                Scan::Closed(length) if length <= LARGEST_TOPIC => {
                    let text = decode(&bytes[..length]);
                    let topic = serde_json::from_str(&text).or_else(|_| serde_json::from_str(&mended(&text)));
                    return topic.map(|topic| (length, topic)).map_err(|error| self.describe(&error));
                }
                Scan::Broken => return Err("a broken topic, or an object around the topics".to_owned()),
                Scan::Open if bytes.len() < wanted => {
                    return Err("a topic in which the file is cut off".to_owned());
                }
                Scan::Open if bytes.len() <= LARGEST_TOPIC => {
                    wanted = (bytes.len() * 2).min(LARGEST_TOPIC + 1)
                }
                _ => return Err(format!("a topic over the limit of {} MB", LARGEST_TOPIC / 1_000_000)),
            }
        }
    }

    /// The parser counts lines from the start of the topic.
    fn describe(&self, error: &serde_json::Error) -> String {
        let text = error.to_string();
        let cause: String =
            text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).chars().take(100).collect();
        format!("a broken topic: {cause} on line {}", self.line + error.line().saturating_sub(1) as u64)
    }

    /// Moves on by at least a byte, to the opening brace of a topic or to the end.
    fn skip_to_next_topic(&mut self) {
        self.advance(1);
        // What stands before a topic's landmark must still be in the buffer when the landmark is found.
        let mut searched = 0;
        loop {
            let bytes = self.ahead(searched + LANDMARK.len());
            let length = bytes.len();
            match memmem::find(&bytes[searched..], LANDMARK).map(|at| searched + at) {
                Some(landmark) => {
                    if let Some(brace) = enclosing_brace(&bytes[..landmark]) {
                        return self.advance(brace);
                    }
                    self.advance(landmark + LANDMARK.len());
                    searched = 0;
                }
                None if length < searched + LANDMARK.len() => return self.advance(length),
                None => {
                    let dropped = length.saturating_sub(READ_SIZE);
                    self.advance(dropped);
                    searched = length - dropped - (LANDMARK.len() - 1);
                }
            }
        }
    }
}

/// Python writes `NaN` and half a surrogate pair where JSON has no way to.
fn mended(json: &str) -> Cow<'_, str> {
    let tokens = pattern!(r#"(?s)"(?:[^"\\]|\\.)*"|NaN|-?Infinity"#);
    let escapes = pattern!(r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\.");
    let mend_escape =
        |escape: &Captures| if escape.get(1).is_some() { "\u{fffd}" } else { &escape[0] }.to_owned();
    tokens.replace_all(json, |token: &Captures| match &token[0] {
        text if text.starts_with('"') => escapes.replace_all(text, mend_escape).into_owned(),
        _ => "null".to_owned(),
    })
}

enum Scan {
    Closed(usize),
    Open,
    Broken,
}

/// Finds where the object at the start of `bytes` ends. It gives up early at damage that would make it run
/// on through the topics that follow: a second landmark, or a string that ends where none can.
fn object_length(bytes: &[u8]) -> Scan {
    let (mut at, mut depth, mut landmarks) = (0, 0_usize, 0);
    while let Some(step) = memchr3(b'"', b'{', b'}', &bytes[at..]) {
        at += step + 1;
        match bytes[at - 1] {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Scan::Closed(at),
            b'}' => depth -= 1,
            _ => {
                let mut quotes = memchr_iter(b'"', &bytes[at..]).map(|quote| at + quote);
                let Some(close) = quotes.find(|&quote| !is_escaped(bytes, quote)) else { return Scan::Open };
                let next = bytes[close + 1..].trim_ascii_start().first();
                landmarks += usize::from(&bytes[at - 1..=close] == LANDMARK && next == Some(&b':'));
                if landmarks > 1 || next.is_some_and(|next| !b":,]}".contains(next)) {
                    return Scan::Broken;
                }
                at = close + 1;
            }
        }
    }
    Scan::Open
}

/// Reads backwards from a key, where it is known that no string is open, to the brace of its object.
fn enclosing_brace(before: &[u8]) -> Option<usize> {
    let (mut depth, mut is_in_string) = (0_usize, false);
    for at in (0..before.len()).rev() {
        match before[at] {
            b'"' if !is_escaped(before, at) => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'{' if depth == 0 => return Some(at),
            b'{' => depth -= 1,
            b'}' => depth += 1,
            _ => {}
        }
    }
    None
}

fn is_escaped(bytes: &[u8], quote: usize) -> bool {
    bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::outline;

    /// Even numbers have their keys in Discourse's order, and odd ones sorted.
    fn topic(number: usize) -> String {
        let posts = r#""post_stream": {"posts": [{"post_number": 1, "cooked": "<p>{\"a\": [}\\</p>"}]}"#;
        let fields = format!(r#""details": {{"a": "}}"}}, "id": {number}"#);
        let (first, second) = if number.is_multiple_of(2) { (posts, &*fields) } else { (&*fields, posts) };
        format!(
            r#"{{{first}, {second}, "suggested_topics": [{{"id": 999, "title": "Other"}}], "title": "T"}}"#
        )
    }

    /// In `text`, `$1` stands for topic 1. A problem is expected by how its message starts.
    #[track_caller]
    fn check(text: &str, expect: &[&str]) {
        let text =
            (1..=3).fold(text.to_owned(), |text, number| text.replace(&format!("${number}"), &topic(number)));
        let found = outline(text.as_bytes());
        let is_expected =
            found.len() == expect.len() && found.iter().zip(expect).all(|(a, b)| a.starts_with(b));
        assert!(is_expected, "{found:#?}");
    }

    #[test]
    fn an_array_lines_or_one_topic() {
        check("[\n$1,\n$2\n]\n", &["1 T", "2 T"]);
        check("$1\r\n\r\n$2", &["1 T", "2 T"]);
        check("$1", &["1 T"]);
        check("[]", &[]);
        check(r#"{"topics": [$1, $2"#, &["line 1: a broken topic, or an object around", "1 T", "2 T"]);
    }

    #[test]
    fn a_cut_off_file_says_where() {
        check(
            "[$1,\n$2,\n{\"post_stream\": {\"po",
            &["1 T", "2 T", "line 3: a topic in which the file is cut off"],
        );
        check("[$1,\n$2,", &["1 T", "2 T", "line 2: the rest of the array"]);
    }

    #[test]
    fn reading_goes_on_after_damage() {
        check("$1\n{\"id\": 5, \"title\": \"Cut\n$2\n$3", &["1 T", "line 2: a broken topic", "2 T", "3 T"]);
        check(
            "[$1,\n{\"id\":\n tru},\n$3]",
            &["1 T", "line 2: a broken topic: expected ident on line 3", "3 T"],
        );
        check("[$1, null, $2]", &["1 T", "line 1: text that is not a topic", "2 T"]);
        check(
            r#"{"errors": ["Not found"]} {"id": 4, "title": "T"}"#,
            &["line 1: an object that is not", "4 T"],
        );
    }

    #[test]
    fn what_python_writes_is_read() {
        check(
            r#"{"id": 4.0, "like_count": NaN, "title": "NaN \ud83d\ude00 \ud83d"}"#,
            &["4 NaN 😀 \u{fffd}"],
        );
    }

    #[test]
    fn private_and_unlisted_topics_are_left_out() {
        check(r#"{"id": 4, "title": "T", "archetype": "private_message"}"#, &["not public"]);
        check(r#"{"id": 4, "title": "T", "visible": false}"#, &["not public"]);
    }

    #[test]
    fn deep_nesting_costs_one_topic_at_most() {
        let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
        check(&format!(r#"{{"id": 4, "title": "T", "tags": {deep}}} $1"#), &["4 T", "1 T"]);
        check(
            &format!(r#"{{"id": 4, "title": {deep}}} $1"#),
            &["line 1: a broken topic: recursion limit", "1 T"],
        );
        check(
            &format!("{} $1", r#"{"a":"#.repeat(200_000)),
            &["line 1: a topic in which the file is cut", "1 T"],
        );
    }

    #[test]
    fn limits_are_announced() {
        let with_post = |size| {
            format!(r#"{{"id": 4, "post_stream": {{"posts": [{{"cooked": "{}"}}]}}}}"#, "a".repeat(size))
        };
        check(&with_post(200_001), &["line 1: overlong", "4 Thread 4"]);
        check(&format!("{} $1", with_post(32_000_000)), &["line 1: a topic over the limit of 32 MB", "1 T"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn damage_to_one_topic_costs_no_other(
            victim in 2..4_usize,
            at: prop::sample::Index,
            removed in prop_oneof![0..3_usize, 0..200_usize],
            inserted in prop::collection::vec(prop::sample::select(&b"{}[]\",:\\\n\0\xffa"[..]), 0..4),
            separator in prop::sample::select(&[",", "\n"][..]),
        ) {
            let mut topics: Vec<Vec<u8>> = (1..=5).map(|number| topic(number).into_bytes()).collect();
            let damaged = &mut topics[victim - 1];
            let at = at.index(damaged.len());
            damaged.splice(at..damaged.len().min(at + removed), inserted);
            let found = outline(&topics.join(separator.as_bytes()));
            for number in (1..=5).filter(|&number| number != victim) {
                prop_assert!(found.contains(&format!("{number} T")), "{found:#?}");
            }
            prop_assert!(found.len() >= 5 || topics[victim - 1].iter().all(|byte| b"[],\n".contains(byte)), "{found:#?}");
        }

        #[test]
        fn any_bytes_are_read_without_a_panic(
            opening in prop::sample::select(vec![&b"[{"[..], b"id,title\n", b"\x1f\x8b\x08", b"\xff\xfe", b""]),
            bytes: Vec<u8>,
        ) {
            let found = outline(&[opening, &bytes].concat());
            prop_assert!(found.len() <= bytes.len() + 2);
        }
    }
}
