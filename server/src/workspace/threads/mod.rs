//! What the shells do with forum threads: fetch, import and read them.

mod consent;
mod exports;
mod offer;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Context;

pub(crate) use self::consent::Consent;
pub(crate) use self::exports::exports_in;
pub(crate) use self::offer::{Offer, offers};
use super::engine::Engine;
use crate::host::settings;
use crate::threads::{self, Forum};
pub(crate) use crate::threads::{
    Address, Conversation, FoundThread, ImportEvent, ImportReport, ImportSource, Stage, SyncEvent,
    SyncOptions, SyncReport, ThreadId,
};

impl Engine {
    /// Copies the forum: first the `wanted` threads, then the others that cards cite, then the rest.
    pub(crate) fn sync(
        &self,
        options: &SyncOptions,
        wanted: &[ThreadId],
        cancel: &AtomicBool,
        on_event: &mut dyn FnMut(SyncEvent),
    ) -> anyhow::Result<SyncReport> {
        let on_this_forum = wanted.iter().filter(|id| id.forum == options.home());
        let mut first: Vec<u64> = on_this_forum.map(|id| id.number.into()).collect();
        if options.home() == Address::pytorch() {
            first.extend(self.deck.cited_threads());
        }
        threads::sync(&settings::data_folder(), options, &first, cancel, on_event)
    }

    /// Whether fetching these threads from the PyTorch forum could give an answer that is not stored.
    pub(crate) fn is_worth_fetching(&self, ids: &[ThreadId]) -> anyhow::Result<bool> {
        let mut lacks_one = false;
        for id in ids {
            let is_lacking = match self.forum.conversation(id)? {
                Some(stored) if stored.thread.answer.as_ref().is_some_and(|answer| !answer.is_excerpt) => {
                    return Ok(false);
                }
                Some(stored) => stored.thread.solved == Some(true),
                None => true,
            };
            lacks_one |= is_lacking && id.forum == Address::pytorch();
        }
        Ok(lacks_one)
    }

    /// The first of these threads whose answer is stored, or else the first whose posts are.
    pub(crate) fn best_conversation(&self, ids: &[ThreadId]) -> anyhow::Result<Option<Conversation>> {
        let mut unanswered = None;
        for id in ids {
            match self.forum.conversation(id)? {
                Some(stored) if stored.thread.answer.is_some() => return Ok(Some(stored)),
                stored => unanswered = unanswered.or(stored),
            }
        }
        Ok(unanswered)
    }
}

/// Fetches only these threads: for each failure, those that it offers.
pub(crate) fn sync_few(
    options: &SyncOptions,
    failures: &[Vec<ThreadId>],
    cancel: &AtomicBool,
    on_event: &mut dyn FnMut(SyncEvent),
) -> anyhow::Result<SyncReport> {
    threads::sync_few(&settings::data_folder(), options, failures, cancel, on_event)
}

pub(crate) fn import(
    forum: &Address,
    source: &ImportSource,
    on_event: &mut dyn FnMut(ImportEvent),
) -> anyhow::Result<ImportReport> {
    threads::import(&settings::data_folder(), forum, source, on_event)
}

/// For an editor that can only open files.
pub(crate) fn save_for_reading(id: &ThreadId, markdown: &str) -> anyhow::Result<PathBuf> {
    let folder = std::path::absolute(settings::data_folder())?.join("reading");
    let file = folder.join(format!("thread-{}.md", id.number));
    let saved = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&file, markdown));
    saved.with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

pub(crate) fn stored_count() -> u32 {
    Forum::open(&settings::data_folder()).summary().threads
}
