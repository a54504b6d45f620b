//! Forum threads: reading Discourse JSON, the store, the index and sync.
//!
//! ```text
//! import, sync -> topic (with raw and html) -> store -> index -> lookup -> found
//! ```
//!
//! The store is the truth. The index follows it by revision number and can be deleted at any time.

mod address;
mod excerpt;
mod field;
mod found;
mod html;
mod import;
mod index;
mod lookup;
mod markup;
mod raw;
mod search_pages;
mod store;
mod sync;
mod thread;
mod topic;
mod web;

pub(crate) use address::{Address, ThreadId};
pub(crate) use excerpt::excerpt;
pub(crate) use found::{Conversation, FoundThread};
pub(crate) use import::{ImportEvent, ImportReport, ImportSource, import};
pub(crate) use lookup::Forum;
pub(crate) use search_pages::{forum_search, tracker_of, tracker_search};
pub(crate) use sync::{Stage, SyncEvent, SyncOptions, SyncReport, sync, sync_few};
pub(crate) use thread::Post;
