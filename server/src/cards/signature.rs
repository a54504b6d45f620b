//! A card's patterns, compiled when first needed, and the fixed text by which they are found.

use std::sync::OnceLock;

use regex::Regex;
use regex_syntax::hir::{Hir, HirKind};
use serde::{Deserialize, Serialize};

use crate::base::pattern;

pub(super) const SHORTEST_ANCHOR: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) pattern: LazyPattern,
    /// Every match holds one of these.
    pub(crate) anchors: Vec<String>,
    pub(crate) traceback: Option<LazyPattern>,
    pub(crate) unless: Option<LazyPattern>,
    pub(crate) when: Option<String>,
    pub(crate) generic: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LazyPattern {
    pub(crate) source: String,
    #[serde(skip)]
    compiled: OnceLock<Option<Regex>>,
}

impl LazyPattern {
    /// Checks the syntax without compiling. Backticks are dropped, as they are from messages.
    pub(super) fn parse(source: &str) -> Result<(Self, Hir), String> {
        let source = source.replace("`?", "").replace('`', "");
        let syntax = regex_syntax::parse(&source).map_err(|error| {
            let reason = error.to_string();
            format!("invalid pattern: {}", reason.rsplit("error: ").next().unwrap_or(&reason))
        })?;
        Ok((Self { source, compiled: OnceLock::new() }, syntax))
    }

    /// `None` if the pattern is too large to compile.
    pub(crate) fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| pattern::compile(&self.source).ok()).as_ref()
    }

    pub(super) fn is_match(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }
}

pub(super) fn anchors(syntax: &Hir) -> Option<Vec<String>> {
    required_texts(syntax).filter(|texts| shortest(texts) >= SHORTEST_ANCHOR)
}

/// The longest texts of which every match holds at least one.
fn required_texts(syntax: &Hir) -> Option<Vec<String>> {
    match syntax.kind() {
        HirKind::Literal(literal) => Some(vec![String::from_utf8(literal.0.to_vec()).ok()?]),
        HirKind::Capture(capture) => required_texts(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => required_texts(&repetition.sub),
        HirKind::Concat(parts) => {
            parts.iter().rev().filter_map(required_texts).max_by_key(|texts| shortest(texts))
        }
        HirKind::Alternation(choices) => {
            Some(choices.iter().map(required_texts).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

fn shortest(texts: &[String]) -> usize {
    texts.iter().map(String::len).min().unwrap_or(0)
}
