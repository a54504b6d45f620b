//! Checks Python source for pitfalls: files for the `check` [`command`], and buffers through the [`cache`].

pub(super) mod cache;
mod command;
mod fixing;
pub(super) mod surroundings;

pub(crate) use command::{CheckAction, CheckOutcome, check};
