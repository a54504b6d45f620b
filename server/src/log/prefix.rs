//! Finds each line's prefix and the process that wrote it.
//!
//! A prefix is whatever stands before a traceback's frames, so no launcher needs to be known. Prefixes
//! are compared by shape, in which every word with a digit is alike: times and ranks may differ.

use std::collections::{HashMap, HashSet};

use super::label;
use super::landmark::{self, Landmark};
use super::line::Line;
use crate::base::pattern::pattern;

const MAX_PREFIX_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct WriterId(usize);

pub(super) struct Prefix {
    pub(super) length: usize,
    pub(super) writer: WriterId,
    /// The line is in the margin that pytest gives to an exception.
    pub(super) from_pytest: bool,
}

/// One prefix for each line.
pub(super) fn find_all(lines: &[Line]) -> Vec<Prefix> {
    let shapes = learn_shapes(lines);
    let matches: Vec<Option<(&str, usize)>> =
        lines.iter().map(|line| longest_match(&shapes, &line.text)).collect();
    let identities: Vec<String> = (lines.iter().zip(&matches))
        .map(|(line, found)| found.map_or(String::new(), |(_, end)| identity(&line.text[..end])))
        .collect();

    let mut writers: HashMap<&str, (usize, HashSet<&str>)> = HashMap::new();
    for (found, identity) in matches.iter().zip(&identities) {
        if let Some((shape, _)) = found {
            let (count, distinct) = writers.entry(shape).or_default();
            *count += 1;
            distinct.insert(identity);
        }
    }

    let mut writer_ids: HashMap<(Option<u32>, &str), WriterId> = HashMap::new();
    let prefixes = lines.iter().zip(&matches).zip(&identities).map(|((line, found), identity)| {
        let end = found.map_or(0, |(_, end)| end);
        let labelled = &line.text[..end + label::length(&line.text[end..])];
        let key = match (label::tagged_rank(labelled), found) {
            (Some(rank), _) => (Some(rank), ""),
            // A prefix that differs on most lines holds a counter, which tells no processes apart.
            (None, Some((shape, _))) if writers[shape].1.len() * 2 > writers[shape].0 => (None, *shape),
            (None, Some(_)) => (None, identity.as_str()),
            (None, None) => (label::rank(labelled), ""),
        };
        let next_id = WriterId(writer_ids.len());
        let margin = pattern!(r"^(?:\s*[|+](?: |$))*(?:\s*E(?:\s{2,}|\s*$))?").find(&line.text[end..]);
        let margin = margin.map_or("", |margin| margin.as_str());
        let writer = *writer_ids.entry(key).or_insert(next_id);
        Prefix { length: end + margin.len(), writer, from_pytest: margin.contains('E') }
    });
    prefixes.collect()
}

pub(super) fn shape(text: &str) -> String {
    tokens(text).map(|(token, _)| token).collect()
}

/// Whether two lines seem to carry the same prefix.
pub(super) fn start_alike(one: &str, other: &str) -> bool {
    let pairs = tokens(one).zip(tokens(other)).map(|((one, _), (other, _))| (one, other));
    let shared: Vec<&str> =
        pairs.take_while(|(one, other)| one == other).map(|(token, _)| token).take(3).collect();
    matches!(shared[..], [_, ":" | "|" | ">", ..] | [_, _, _])
        && !shared.contains(&"^")
        && !shared.contains(&"~")
}

fn learn_shapes(lines: &[Line]) -> HashSet<String> {
    let mut shapes = HashSet::new();
    for (index, line) in lines.iter().enumerate() {
        let Some(at) = content_start(&line.text) else { continue };
        let before = pattern!(r"(?:\bE\s\s|[\s|+])*$").replace(&line.text[..at], "");
        if before.is_empty() || before.len() > MAX_PREFIX_BYTES || before.contains('│') {
            continue;
        }
        let candidate = shape(&before);
        let has_it = |other: &Line| shape_end(&other.text, &candidate).is_some();
        let neighbours = index.saturating_sub(8)..lines.len().min(index + 9);
        if !shapes.contains(&candidate) && lines[neighbours].iter().filter(|other| has_it(other)).count() > 1
        {
            shapes.insert(candidate);
        }
    }
    shapes
}

/// Where the program's own text starts, on a line whose form shows it.
fn content_start(text: &str) -> Option<usize> {
    match landmark::find(text) {
        Some(Landmark::Frame { at, .. }) => Some(at),
        // A number before an exception's name is the line number of quoted source.
        Some(Landmark::Exception { at } | Landmark::Warning { at, .. }) => {
            Some(at).filter(|&at| !pattern!(r"(?:^|\s)\d+\s{3,}$|[a-z] $").is_match(&text[..at]))
        }
        _ => pattern!(r"-{2,}> *\d+ |╭─|│ .*│$|_{5,} \S+ _{5,}$").find(text).map(|found| found.start()),
    }
}

fn longest_match<'a>(shapes: &'a HashSet<String>, text: &str) -> Option<(&'a str, usize)> {
    if shapes.is_empty() {
        return None;
    }
    if shapes.len() <= 8 {
        let found = shapes.iter().filter_map(|shape| Some((shape.as_str(), shape_end(text, shape)?)));
        return found.max_by_key(|&(_, end)| end);
    }
    let mut so_far = String::new();
    let candidates = tokens(text).take_while(|&(_, end)| end <= MAX_PREFIX_BYTES).filter_map(|(token, _)| {
        so_far.push_str(token);
        let shape = shapes.get(&so_far)?;
        Some((shape.as_str(), shape_end(text, shape)?))
    });
    candidates.last()
}

/// Where the prefix of that shape ends in `text`, with the one space that follows it.
fn shape_end(text: &str, mut shape: &str) -> Option<usize> {
    for (token, end) in tokens(text) {
        shape = shape.strip_prefix(token)?;
        if shape.is_empty() {
            return match text.as_bytes().get(end) {
                Some(b'0'..=b'9') => None,
                next => Some(end + usize::from(matches!(next, Some(b' ' | b'\t')))),
            };
        }
    }
    None
}

/// Words and punctuation with where each ends. A word with a digit in it reads as `0`.
fn tokens(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text[at..].trim_start();
        let word = rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let token = &rest[..word.max(rest.chars().next()?.len_utf8())];
        at = text.len() - rest.len() + token.len();
        Some((if token.bytes().any(|byte| byte.is_ascii_digit()) { "0" } else { token }, at))
    })
}

fn identity(prefix: &str) -> String {
    label::without_times(prefix).split_whitespace().collect()
}
