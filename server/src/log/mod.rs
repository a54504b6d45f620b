//! Bytes to events. Does no I/O and knows no card.
//!
//! - [`reader`] takes bytes, [`decode`]s them and hands them to [`excerpt`], which keeps only the text
//!   around the lines that [`sieve`] picks by their [`keywords`] and [`phrases`].
//! - [`parse`] turns an excerpt into [`line`]s, undoing [`json`], [`wrap`]s, [`panel`]s and [`prefix`]es.
//! - An [`assembler`] for each process makes events of its [`landmark`]s, and [`journal`] keeps them.
//!   An application's [`report`] is read apart, since it puts the message before the frames.
//! - The [`record`] also holds what [`loss_watch`] learns from healthy lines, and the ranks' last [`stall`].

mod assembler;
mod caught;
mod decode;
mod event;
mod excerpt;
mod first_text;
mod journal;
mod json;
mod keywords;
mod label;
mod landmark;
mod line;
mod loss_line;
mod loss_watch;
mod message;
mod opening;
mod panel;
mod parse;
mod passages;
mod phrases;
mod prefix;
mod prefixed_line;
mod probe;
mod progress;
mod reader;
mod record;
mod report;
mod resumption;
mod sieve;
mod signs;
mod stall;
mod traceback;
mod wrap;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

pub(crate) use crate::base::position::{LineNumber, Span};
pub(crate) use event::{Chaining, Entry, Event, Frame, Kind, Log, Message, RunSign, Surroundings};
pub(crate) use label::{Level, level};
pub(crate) use landmark::reports_an_interrupt;
pub(crate) use loss_line::LossFault;
pub(crate) use loss_watch::{BadLoss, History};
pub(crate) use phrases::Phrases;
pub(crate) use probe::{CodePlace, MemoryUse, Note, NoteContent, SeenTensor, Standpoint, TensorRole};
pub(crate) use reader::Reader;
pub(crate) use resumption::OUTPUT_BUFFER_BYTES;
pub(crate) use signs::Signs;
pub(crate) use stall::{Wait, WaitEnd};

use crate::base::pattern::pattern;

/// The messages worth reporting even when nothing about their form says "error".
pub(crate) trait Vocabulary: Send + Sync {
    /// A quick test: a known message that is not worded as an error holds one of these.
    fn phrases(&self) -> &Phrases;

    /// Whether a known message starts on the first of `lines`, which follows `lead`.
    fn knows(&self, lead: &str, lines: &[&str]) -> bool;

    fn signs(&self) -> &Signs;
}

/// The exceptions, warnings, assertions and crashes in a piece of text, one line each.
pub(crate) fn error_messages(text: &str) -> Vec<String> {
    static NO_WORDS: LazyLock<Arc<Phrases>> = LazyLock::new(|| Arc::new(Phrases::new([])));
    // Most texts hold no line of note, and are spared a reader.
    if !keywords::KEYWORDS.is_match(text) && NO_WORDS.find(text.as_bytes()).is_none() {
        return Vec::new();
    }
    let mut reader = Reader::new(NO_WORDS.clone());
    reader.feed(text.as_bytes());
    let entries = reader.finish().entries;
    let messages = entries.iter().flat_map(|entry| match entry {
        Entry::Event(event) => event.chain.as_slice(),
        Entry::RunStart(_) => &[],
    });
    messages
        .filter(|message| message.kind != Kind::CutOffTraceback)
        .map(|message| message.one_line(0))
        .collect()
}

impl Vocabulary for Phrases {
    fn phrases(&self) -> &Phrases {
        self
    }

    fn knows(&self, _lead: &str, lines: &[&str]) -> bool {
        self.find(lines[0].as_bytes()).is_some()
    }

    fn signs(&self) -> &Signs {
        static NONE: LazyLock<Signs> = LazyLock::new(Signs::default);
        &NONE
    }
}

/// The text with every number as `0`, except a status that names a different failure.
pub(crate) fn without_numbers(text: &str) -> Cow<'_, str> {
    let number = pattern!(
        r"((?:code|[Ss]ignal|status|[Ee]rr(?:or|no)|Xid[^)]*\))[ :=(]*-?\d+)|0x[0-9a-f]+|\d[\d.]*(?: ?[KMG]i?B)?"
    );
    number.replace_all(text, |found: &regex::Captures| {
        found.get(1).map_or("0", |status| status.as_str()).to_owned()
    })
}
