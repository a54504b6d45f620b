//! What the shells do with forum threads: fetch, import, search and read them.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use super::engine::Engine;
use crate::host::settings;
use crate::threads::{self, Forum};
pub(crate) use crate::threads::{
    Address, ImportEvent, ImportReport, Resolution, SyncEvent, SyncOptions, SyncReport,
};

impl Engine {
    /// Copies the forum, starting with the threads that cards cite.
    pub(crate) fn sync(
        &self,
        options: &SyncOptions,
        cancel: &AtomicBool,
        on_event: &mut dyn FnMut(SyncEvent),
    ) -> anyhow::Result<SyncReport> {
        threads::sync(&settings::data_folder(), options, &self.deck.cited_threads(), cancel, on_event)
    }
}

pub(crate) fn import(
    forum: &Address,
    paths: &[PathBuf],
    on_event: &mut dyn FnMut(ImportEvent),
) -> anyhow::Result<ImportReport> {
    threads::import(&settings::data_folder(), forum, paths, on_event)
}

pub(crate) fn stored_count() -> u32 {
    Forum::open(&settings::data_folder()).summary().threads
}
