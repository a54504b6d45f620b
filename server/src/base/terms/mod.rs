//! Errors and plain words to search terms, for the index of cards and that of threads.
//!
//! The thread index stores these terms, so a change here needs a new `LAYOUT` there.

mod likeness;
mod split;
mod stock;

use std::ops::Range;

use tantivy::schema::{IndexRecordOption, TextFieldIndexing, TextOptions};

pub(crate) use self::likeness::{Likeness, TermWeights, Wording};
use super::pattern::pattern;

/// Anything longer is a hash, a mangled symbol or encoded data.
const LONGEST_WORD: usize = 48;

/// Whether a search is for an error and not for plain words, which people choose more loosely.
pub(crate) fn is_an_error(query: &str) -> bool {
    pattern!(r"\w(?:Error|Exception|Warning): ").is_match(query)
}

/// What a question in plain words is about.
pub(crate) fn without_chatter(question: &str) -> String {
    let subject: Vec<&str> = words(question).filter(|word| !stock::is_chatter(word)).collect();
    subject.join(" ")
}

/// The words of `text` that two reports of one error share: no numbers, shapes, paths or addresses.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().flat_map(|chunk| {
        let location = location_in(chunk);
        [&chunk[..location.start], &chunk[location.end..]]
            .into_iter()
            .flat_map(|part| part.split(|c: char| !c.is_alphanumeric() && c != '_'))
            .map(|word| word.trim_matches('_'))
            .filter(|word| !word.is_empty() && word.len() <= LONGEST_WORD && !is_quantity(word))
    })
}

/// The options of an index field that is filled with [`indexed`] text.
pub(crate) fn field_options() -> TextOptions {
    let indexing = TextFieldIndexing::default().set_tokenizer("whitespace");
    TextOptions::default().set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqs))
}

/// The terms of `text`, separated by spaces.
pub(crate) fn indexed(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    for word in words(text) {
        split::each_term(word, |term, _| joined.extend([term, " "]));
    }
    joined
}

/// Where a path or a web address lies in a run of non-blank characters; an empty range if none does.
fn location_in(chunk: &str) -> Range<usize> {
    let Some(slash) = chunk.find(['/', '\\']) else { return 0..0 };
    let is_boundary = |c: char| "'\"`‘’“”()[]<>{},;=".contains(c);
    let start = chunk[..slash].trim_end_matches(|c| !is_boundary(c)).len();
    let end = chunk[slash..].find(is_boundary).map_or(chunk.len(), |length| slash + length);
    // "CPU/GPU" and "train/val" are words.
    let is_word = |part: &str| !part.is_empty() && part.chars().all(char::is_alphanumeric);
    let run = chunk[start..end].trim_end_matches(['.', ':', '?', '!']);
    if run.split_once('/').is_some_and(|(left, right)| is_word(left) && is_word(right)) {
        0..0
    } else {
        start..end
    }
}

/// Numbers, shapes (`32x64`), addresses (`0x7f3a`), hashes and units, but not `3D` or `float16`.
fn is_quantity(word: &str) -> bool {
    let bytes = word.as_bytes();
    let digits = bytes.iter().filter(|byte| byte.is_ascii_digit()).count();
    match bytes {
        [b'0'..=b'9', b'd' | b'D'] => false,
        [b'0'..=b'9', ..] | [b'x'] => true,
        [b'K' | b'M' | b'G' | b'T', b'i', b'B'] | [b'K' | b'M' | b'G' | b'T', b'B'] => true,
        _ => digits > 4,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expect: &str) {
        assert_eq!(indexed(text).trim_end(), expect);
    }

    #[test]
    fn masks_what_differs_between_two_reports() {
        check("shapes (32x2304 and 1600x120)", "shape and");
        check("m1: [84 x 28], 2.00 GiB, 20MiB, 1e-05", "m1 m");
        check("object at 0x7f3a9c on 10.0.0.7:29500", "object at on");
        check("open('/home/ana/best.pt') at ../aten/Loss.cu:240", "open at");
        check(r"load C:\Users\ana\shm.dll or data/x.npy, see https://pytorch.org/docs", "load or see");
        check("job a3f9c2771b0e", "job");
    }

    #[test]
    fn keeps_what_only_looks_variable() {
        check("3D float16 CPU/GPU", "3d float16 float cpu gpu");
    }

    #[test]
    fn typography_makes_no_difference() {
        assert_eq!(indexed("can’t call “numpy” – non‑leaf…"), indexed("can't call \"numpy\" -- non-leaf..."));
        assert_eq!(indexed("__init__()"), indexed("init"));
        check("‘/tmp/a.pt’ missing", "miss");
    }

    #[test]
    fn splits_identifiers() {
        check("DataLoader", "dataload data loader");
        check("num_workers", "numwork num worker");
        check("BCEWithLogits", "bcewithlogit bce with logit");
        check("GPUs NaN ReLU", "gpus nan relu");
        check("größe_É", "größeé größe é");
    }
}
