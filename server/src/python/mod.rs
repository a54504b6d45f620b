//! Python source and notebooks to a model of the program, and edits to it. Does no I/O.
//!
//! A `Project` holds the files and parses each into a `Tree` when it is first needed. A `Program` reads one
//! of them, and follows it into the others: `bindings` and `imports` say what a name means, `origins` where
//! a value comes from, `choices` what may be picked at run time, `dispatch` which function a call runs, `trace`
//! what it leads to, and `flow` what runs before what.

pub(crate) mod bindings;
pub(crate) mod call;
pub(crate) mod cells;
mod choices;
mod dispatch;
pub(crate) mod edit;
mod flow;
mod imports;
mod ipython;
mod memo;
pub(crate) mod notebook;
mod origins;
mod parse;
pub(crate) mod program;
pub(crate) mod project;
mod structure;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;
mod trace;
mod unfinished;

pub(crate) use parse::{comments, count_errors};
