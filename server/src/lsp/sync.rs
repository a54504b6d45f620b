//! The sync command, with its progress and cancellation.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::*;

use super::outbox::Outbox;
use crate::workspace::Snapshot;
use crate::workspace::threads::{Stage, SyncEvent, SyncOptions, ThreadId};

/// The cancellation flag of the sync that is running, if one is.
#[derive(Default)]
pub(super) struct Running(Mutex<Weak<AtomicBool>>);

/// Cancels the sync when dropped, which is how tower-lsp cancels a request.
pub(super) struct Ticket(pub(super) Arc<AtomicBool>);

impl Running {
    /// `None` if a sync is running.
    pub(super) fn start(&self) -> Option<Ticket> {
        let mut running = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        (running.strong_count() == 0).then(|| {
            let flag = Arc::default();
            *running = Arc::downgrade(&flag);
            Ticket(flag)
        })
    }

    pub(super) fn is_running(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).strong_count() > 0
    }

    pub(super) fn cancel(&self) {
        drop(self.0.lock().unwrap_or_else(PoisonError::into_inner).upgrade().map(Ticket));
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Blocks until the sync is over. Gives the sentence that says how it went, or why it failed.
pub(super) fn run(
    snapshot: &Snapshot,
    cancel: &AtomicBool,
    token: Option<ProgressToken>,
    outbox: &Outbox,
) -> Result<String, String> {
    let progress = |progress| {
        if let Some(token) = token.clone() {
            outbox.send::<Progress>(ProgressParams { token, value: ProgressParamsValue::WorkDone(progress) });
        }
    };
    let report = |message, percentage| {
        progress(WorkDoneProgress::Report(WorkDoneProgressReport {
            cancellable: Some(true),
            message: Some(message),
            percentage,
        }));
    };
    let title = "Syncing forum threads".to_owned();
    progress(WorkDoneProgress::Begin(WorkDoneProgressBegin {
        title,
        cancellable: Some(true),
        message: None,
        percentage: Some(0),
    }));
    let mut on_event = |event: SyncEvent| match event {
        SyncEvent::Progress { stage, done, total } => {
            let of_total = total.map(|total| format!(" of {total}")).unwrap_or_default();
            report(format!("{}: {done}{of_total}", stage.label()), Some(percentage(stage, done, total)));
        }
        SyncEvent::Waiting(wait) => report(format!("The forum limits requests; waiting {wait:.0?}"), None),
        SyncEvent::Notice(notice) => outbox.show(MessageType::INFO, notice),
    };
    let engine = &snapshot.engine;
    let wanted: Vec<ThreadId> = snapshot.threads_of_problems().flatten().collect();
    let options = engine.settings.forum.parse().and_then(SyncOptions::new);
    let synced = options.and_then(|options| engine.sync(&options, &wanted, cancel, &mut on_event));
    let outcome = synced.map(|report| report.to_string()).map_err(|error| format!("{error:#}"));
    progress(WorkDoneProgress::End(WorkDoneProgressEnd { message: outcome.clone().ok() }));
    if let Ok(sentence) = &outcome {
        outbox.show(MessageType::INFO, sentence);
    }
    outcome
}

/// Of the whole sync, so that it only rises.
fn percentage(stage: Stage, done: u64, total: Option<u64>) -> u32 {
    let (start, width) = match stage {
        Stage::Cited => (0, 10),
        Stage::Titles => (10, 0),
        Stage::Solved => (10, 90),
    };
    start + (width * done / total.unwrap_or(1).max(1)) as u32
}
