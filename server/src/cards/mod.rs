//! Loads cards and matches one to a message. Does no I/O.
//!
//! The build script also compiles [`card`], [`format`] and [`signature`], so they use nothing else.

mod anchors;
mod built_in;
mod card;
mod changes;
mod condition;
mod deck;
mod ecosystem;
mod filters;
mod format;
mod markup;
mod memory_index;
mod reading;
mod releases;
mod search;
mod selection;
mod signature;
mod similar;
mod template;

pub(crate) use card::{Card, OutsideThread, Role, Scene, Severity};
pub(crate) use changes::drop_in_replacement;
pub(crate) use condition::condition_mistakes;
pub(crate) use deck::{Deck, Match, Values};
pub(crate) use ecosystem::{Kinship, ecosystem};
pub(crate) use format::{CardError, parse};
pub(crate) use releases::{Build, COMPANIONS, Capability, Platform, releases, torch_in_use};
pub(crate) use template::{fill, fill_or_generalise};
