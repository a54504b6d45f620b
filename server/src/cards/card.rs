//! A card: one problem, how to recognise it and how to fix it.

use serde::{Deserialize, Serialize};

use super::signature::{LazyPattern, Signature};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Card {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) severity: Severity,
    pub(crate) role: Role,
    pub(crate) priority: i32,
    pub(crate) asynchronous: bool,
    /// The cards of errors that follow from this one.
    pub(crate) explains: Vec<String>,
    pub(crate) signatures: Vec<Signature>,
    pub(crate) extract: Vec<LazyPattern>,
    pub(crate) examples: Vec<String>,
    pub(crate) near_misses: Vec<String>,
    /// What people say when they have this problem, for `search`.
    pub(crate) symptoms: Vec<String>,
    pub(crate) solved_threads: Vec<u64>,
    pub(crate) other_threads: Vec<u64>,
    pub(crate) resolutions: Vec<OutsideThread>,
    pub(crate) docs: Option<String>,
    /// A template of Markdown.
    pub(crate) body: String,
    /// The line of the card's file on which `body` starts.
    pub(crate) body_line: usize,
}

/// A resolved thread outside the PyTorch forum, such as a GitHub issue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a url and a note")]
pub(crate) struct OutsideThread {
    pub(crate) url: String,
    /// What resolved it, in the words of the card's author.
    pub(crate) note: String,
}

impl Card {
    /// The PyTorch forum's threads that it cites, best first.
    pub(crate) fn threads(&self) -> impl Iterator<Item = u64> {
        self.solved_threads.iter().chain(&self.other_threads).copied()
    }

    /// Whether one of its patterns has a group of this name.
    pub(crate) fn captures(&self, name: &str) -> bool {
        let group = format!("<{name}>");
        let signatures = self.signatures.iter().map(|signature| &signature.pattern);
        signatures.chain(&self.extract).any(|pattern| pattern.source.contains(&group))
    }
}

/// Most severe first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    #[default]
    Error,
    Warning,
    Hint,
}

/// How much a message explains, most first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    #[default]
    Cause,
    Symptom,
    Consequence,
    Wrapper,
}
