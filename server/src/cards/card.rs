//! A card: one problem, how to recognise it and how to fix it.

use serde::{Deserialize, Serialize};

use super::signature::{LazyPattern, Signature};
use crate::base::facts::Facts;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Card {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) severity: Severity,
    pub(crate) role: Role,
    pub(crate) priority: i32,
    /// It never makes a finding, and only advises on one that has no other card.
    pub(crate) last_resort: bool,
    pub(crate) asynchronous: bool,
    /// The cards of errors that follow from this one.
    pub(crate) explains: Vec<String>,
    /// The cards whose advice this one replaces, where its condition holds.
    pub(crate) refines: Vec<String>,
    /// A condition on the captures and the facts.
    pub(crate) when: Option<String>,
    pub(crate) signatures: Vec<Signature>,
    pub(crate) extract: Vec<LazyPattern>,
    pub(crate) examples: Vec<String>,
    pub(crate) near_misses: Vec<String>,
    pub(crate) examples_with_facts: Vec<Scene>,
    pub(crate) near_misses_with_facts: Vec<Scene>,
    /// What people say when they have this problem, for `search`.
    pub(crate) symptoms: Vec<String>,
    pub(crate) solved_threads: Vec<u64>,
    pub(crate) other_threads: Vec<u64>,
    pub(crate) resolutions: Vec<OutsideThread>,
    pub(crate) docs: Option<String>,
    /// Whether a program in `corpus/reproductions` provokes the problem and runs the fix. Never so for a team's card.
    pub(crate) reproduced: bool,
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

/// A piece of log, with facts that a log cannot hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a piece of log, or a table with a log and facts")]
pub(crate) struct Scene {
    pub(crate) log: String,
    pub(crate) facts: Facts,
}

impl Card {
    /// The PyTorch forum's threads that it cites, best first.
    pub(crate) fn threads(&self) -> impl Iterator<Item = u64> {
        self.solved_threads.iter().chain(&self.other_threads).copied()
    }

    /// Whether facts select it, with no message.
    pub(crate) fn is_selected_by_facts(&self) -> bool {
        self.when.is_some() && self.signatures.is_empty() && self.refines.is_empty()
    }

    /// Its own `when`, and those of its signatures.
    pub(crate) fn conditions(&self) -> impl Iterator<Item = &str> {
        let of_signatures = self.signatures.iter().filter_map(|signature| signature.when.as_deref());
        self.when.as_deref().into_iter().chain(of_signatures)
    }

    /// Whether its conditions or its advice hold this text, such as a fact's name.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.body.contains(text) || self.conditions().any(|condition| condition.contains(text))
    }

    /// This card with another's advice. It keeps its id, so settings and programs that name it still apply.
    pub(crate) fn refined_by(&self, refinement: &Self) -> Self {
        Self {
            title: refinement.title.clone(),
            resolutions: [refinement.resolutions.clone(), self.resolutions.clone()].concat(),
            docs: refinement.docs.clone(),
            body: refinement.body.clone(),
            body_line: refinement.body_line,
            ..self.clone()
        }
    }

    /// Whether it advises on a whole kind of Python error, which says nothing about what caused what.
    pub(crate) fn is_general(&self) -> bool {
        self.priority <= -3 && self.role == Role::Cause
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
