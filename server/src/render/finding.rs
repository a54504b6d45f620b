//! A finding as the user gets it. Its JSON form is public and fixed.

use serde::Serialize;

use crate::cards::Severity;
use crate::log::{LineNumber, Span};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    pub(crate) path: String,
    pub(crate) line: LineNumber,
    pub(crate) end_line: LineNumber,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) card: Option<String>,
    /// The card's title.
    pub(crate) title: Option<String>,
    pub(crate) advice: String,
    pub(crate) links: Vec<Link>,
    pub(crate) source: Option<SourceLine>,
    #[serde(rename = "match")]
    pub(crate) match_kind: Option<MatchKind>,
    pub(crate) earlier: bool,
    pub(crate) cell: Option<usize>,
    pub(crate) ranks: Vec<u32>,
    pub(crate) related: Vec<RelatedLine>,
    /// The cause's own message.
    #[serde(skip)]
    pub(crate) span: Span,
    /// All the text that belongs to the failure, for hovers.
    #[serde(skip)]
    pub(crate) extents: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Link {
    pub(crate) url: String,
    pub(crate) solved: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct SourceLine {
    pub(crate) path: String,
    pub(crate) line: u32,
    /// The line as the traceback shows it; empty if it does not.
    #[serde(skip)]
    pub(crate) code: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum MatchKind {
    Exact,
    Possible,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct RelatedLine {
    pub(crate) path: String,
    pub(crate) line: LineNumber,
    pub(crate) message: String,
    #[serde(skip)]
    pub(crate) span: Span,
}
