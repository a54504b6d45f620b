//! Text, positions, patterns and Markdown. Imports no other part, and does no I/O.

pub(crate) mod decode;
pub(crate) mod facts;
pub(crate) mod markdown;
pub(crate) mod pattern;
pub(crate) mod position;
pub(crate) mod terms;
pub(crate) mod text;
