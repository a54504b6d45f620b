//! Forum threads: reading Discourse JSON, the store, the index and sync.
//!
//! ```text
//! import, sync -> topic (with html) -> store -> index -> lookup -> resolution
//! ```
//!
//! The store is the truth. The index follows it by revision number and can be deleted at any time.

mod address;
mod html;
mod import;
mod index;
mod lookup;
mod markup;
mod resolution;
mod store;
mod sync;
mod thread;
mod topic;

pub(crate) use address::{Address, search_url};
pub(crate) use import::{ImportEvent, ImportReport, import};
pub(crate) use lookup::Forum;
pub(crate) use resolution::Resolution;
pub(crate) use sync::{SyncEvent, SyncOptions, SyncReport, sync};
