//! What in a log's text shows that a run starts, and what kind of program is running. The words themselves
//! are data, and reach the reader through its vocabulary.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;
use serde::Deserialize;

use super::event::RunSign;
use super::label;
use crate::base::pattern;

const MAX_COMMAND_BYTES: usize = 2000;

/// `corpus/ecosystem.toml` explains each list.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Signs {
    pub(super) banners: Words,
    pub(super) launchers: Words,
    command_wrappers: Words,
    pub(super) pytorch: Words,
    pub(super) another_framework: Words,
    pub(super) probably_pytorch: Words,
    pub(super) training: Words,
    pub(super) report_headings: Words,
    pub(super) report_class_fields: Words,
    pub(super) report_message_fields: Words,
    #[serde(skip)]
    prompt: OnceLock<Regex>,
}

/// Fixed texts, any of which may stand anywhere on a line.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Words {
    pub(super) texts: Vec<String>,
    #[serde(skip)]
    searcher: OnceLock<AhoCorasick>,
}

impl Signs {
    /// The texts by which the start of a run is found in a long log.
    pub(crate) fn run_start_phrases(&self) -> impl Iterator<Item = &str> {
        self.banners.texts.iter().chain(&self.launchers.texts).map(String::as_str)
    }

    pub(super) fn may_hold_a_report(&self, text: &[u8]) -> bool {
        let mut openings = self.report_headings.texts.iter().chain(&self.report_class_fields.texts);
        openings.any(|opening| memchr::memmem::find(text, opening.as_bytes()).is_some())
    }

    pub(super) fn run_start(&self, line: &str) -> Option<RunSign> {
        let names_a_command = line.contains("python") || self.launchers.are_in(line.as_bytes());
        let unlabelled = || &line[label::length(line)..];
        if names_a_command
            && let Some(found) = self.prompt().captures(unlabelled()).or_else(|| self.prompt().captures(line))
        {
            let command = &found["command"];
            let command = command[..command.floor_char_boundary(MAX_COMMAND_BYTES)].to_owned();
            return Some(RunSign::Prompt { command });
        }
        self.banners.are_in(line.as_bytes()).then_some(RunSign::Banner)
    }

    /// A shell's prompt, followed by a command that runs a Python program.
    fn prompt(&self) -> &Regex {
        self.prompt.get_or_init(|| {
            let prompt = concat!(
                r"(?:^|^\+|[\w.-]+@[\w.-]+[^$#%]*|\) \S*|PS \S+|[A-Z]:\\[^>]*|bash-[\d.]+)[$#%>❯] ?",
                r"|➜ +\S+ (?:git:\S+ (?:✗ )?)?",
            );
            let variables = r"(?:\w+=\S* +)*";
            let python = r"\S*python[\d.]*(?:\.exe)? .*?(?:\.py\b|-m torch\.distributed)";
            let wrappers = self.command_wrappers.as_alternatives();
            let launchers = self.launchers.as_alternatives();
            let source = format!(
                "(?:{prompt}){variables}(?:(?:{wrappers}) +)?(?<command>(?:{python}|(?:{launchers}) ).*)"
            );
            pattern::compile(&source).expect("the words are escaped")
        })
    }
}

impl Words {
    pub(super) fn are_in(&self, text: &[u8]) -> bool {
        !self.texts.is_empty() && self.searcher().is_match(text)
    }

    /// The rest of the line after one of them, trimmed.
    pub(super) fn text_after<'a>(&self, line: &'a str) -> Option<&'a str> {
        self.texts.iter().find_map(|text| Some(line.split_once(text)?.1.trim()))
    }

    /// How many different ones `texts` hold between them.
    pub(super) fn count_in<'a>(&self, texts: impl Iterator<Item = &'a [u8]>) -> usize {
        if self.texts.is_empty() {
            return 0;
        }
        let found = texts.flat_map(|text| self.searcher().find_iter(text));
        found
            .map(|found| self.texts[found.pattern().as_usize()].to_lowercase())
            .collect::<BTreeSet<_>>()
            .len()
    }

    fn searcher(&self) -> &AhoCorasick {
        // Only with this kind of match does the library use its vectorised search.
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(&self.texts);
        self.searcher.get_or_init(|| build().expect("a small automaton"))
    }

    fn as_alternatives(&self) -> String {
        self.texts.iter().map(|text| regex::escape(text)).collect::<Vec<_>>().join("|")
    }
}
