//! Cuts a stream of JSON into topics, and finds its footing again after a broken one.
//!
//! An array, JSON lines and a single topic are all objects with `[`, `]`, `,` and blanks between them.
//! After damage nothing is known about depth or quotes, so reading goes on at the next object that has a
//! landmark: the key `"post_stream"`, which the topics in `suggested_topics` lack, or a record's `"thread_id"`.

use std::borrow::Cow;
use std::io::{self, Read};
use std::sync::LazyLock;

use memchr::{memchr_iter, memchr3, memmem};
use regex::{Captures, bytes};
use serde::de::DeserializeOwned;

use super::torchlight::Record;
use super::{Found, Sink};
use crate::base::decode::decode;
use crate::base::pattern::pattern;
use crate::threads::Address;
use crate::threads::thread::{Extent, Thread};
use crate::threads::topic::Topic;

/// A thread of a thousand posts is about 4 MB.
const LARGEST_TOPIC: usize = 32_000_000;
const READ_SIZE: usize = 1 << 20;
const TOPIC_LANDMARK: &[u8] = b"\"post_stream\"";
const RECORD_LANDMARK: &[u8] = b"\"thread_id\"";

static LANDMARKS: LazyLock<bytes::Regex> =
    LazyLock::new(|| bytes::Regex::new(r#""post_stream"|"thread_id""#).expect("a valid pattern"));

/// An object that is sound JSON.
enum Object {
    Thread {
        thread: Thread,
        extent: Extent,
        has_overlong_post: bool,
    },
    NotPublic,
    /// It holds a topic, and is none itself.
    Wrapper(anyhow::Error),
    Other(anyhow::Error),
}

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
        let parsed =
            if byte == b'{' { stream.object(forum) } else { Err("text that is not a topic".to_owned()) };
        let reason = match parsed {
            Ok((length, Object::Thread { thread, extent, has_overlong_post })) => {
                stream.advance(length);
                if has_overlong_post {
                    sink(Found::Overlong { line })?;
                }
                sink(Found::Thread(thread, extent))?;
                continue;
            }
            Ok((length, Object::NotPublic)) => {
                stream.advance(length);
                sink(Found::NotPublic)?;
                continue;
            }
            Ok((_, Object::Wrapper(error))) => {
                stream.skip_to_next_topic();
                format!("an object that is not a Discourse topic: {error}")
            }
            Ok((length, Object::Other(error))) => {
                stream.advance(length);
                format!("an object that is not a Discourse topic: {error}")
            }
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

impl Object {
    fn parse(json: &str, forum: &Address) -> serde_json::Result<Object> {
        let has = |landmark| memmem::find(json.as_bytes(), landmark).is_some();
        if has(RECORD_LANDMARK) && !has(TOPIC_LANDMARK) {
            let record: Record = leniently(json)?;
            let has_overlong_post = record.has_overlong_post();
            return Ok(match record.thread(forum) {
                Ok(thread) => Object::Thread { thread, extent: Extent::Whole, has_overlong_post },
                Err(error) => Object::Other(error),
            });
        }
        let topic: Topic = leniently(json)?;
        if !topic.is_public() {
            return Ok(Object::NotPublic);
        }
        let has_overlong_post = topic.has_overlong_post();
        Ok(match topic.thread(forum) {
            Ok(thread) => Object::Thread { thread, extent: topic.extent(), has_overlong_post },
            Err(error) if topic.number().is_none() && has(TOPIC_LANDMARK) => Object::Wrapper(error),
            Err(error) => Object::Other(error),
        })
    }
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
    fn object(&mut self, forum: &Address) -> Result<(usize, Object), String> {
        let mut wanted = 1;
        loop {
            let bytes = self.ahead(wanted);
            match object_length(bytes) {
                Scan::Closed(length) if length <= LARGEST_TOPIC => {
                    let object = Object::parse(&decode(&bytes[..length]), forum);
                    return object.map(|object| (length, object)).map_err(|error| self.describe(&error));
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
            let bytes = self.ahead(searched + TOPIC_LANDMARK.len());
            let length = bytes.len();
            match LANDMARKS.find_at(bytes, searched).map(|landmark| landmark.range()) {
                Some(landmark) => {
                    if let Some(brace) = enclosing_brace(&bytes[..landmark.start]) {
                        return self.advance(brace);
                    }
                    self.advance(landmark.end);
                    searched = 0;
                }
                None if length < searched + TOPIC_LANDMARK.len() => return self.advance(length),
                None => {
                    let dropped = length.saturating_sub(READ_SIZE);
                    self.advance(dropped);
                    searched = length - dropped - (TOPIC_LANDMARK.len() - 1);
                }
            }
        }
    }
}

fn leniently<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&mended(json)))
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
    let (mut at, mut depth) = (0, 0_usize);
    let (mut topics, mut records) = (0, 0);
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
                if next == Some(&b':') {
                    topics += usize::from(&bytes[at - 1..=close] == TOPIC_LANDMARK);
                    records += usize::from(&bytes[at - 1..=close] == RECORD_LANDMARK && topics == 0);
                }
                if topics > 1 || records > 1 || next.is_some_and(|next| !b":,]}".contains(next)) {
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
mod tests;
