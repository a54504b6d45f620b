//! PyTorch's releases as data, and the install commands that follow from them.
//!
//! [`functions`] is what a card's template calls. It gathers the reader's [`setup`] from the facts, makes a
//! [`choice`] from the [`table`], and words it as a [`command`] inside a short [`recipe`].

mod build;
mod choice;
mod command;
mod functions;
mod in_use;
mod recipe;
mod setup;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use build::{Build, Capability};
pub(super) use functions::{Verbatim, functions};
pub(crate) use in_use::torch_in_use;
pub(crate) use setup::Platform;
pub(crate) use table::{COMPANIONS, releases};
