//! "Show the forum's answer": asks before the first request, fetches a few threads, and shows the best.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use tower_lsp::lsp_types::{MessageActionItem, MessageType, ShowDocumentParams, Url};

use super::extension::ShowThread;
use super::from_proto::Abilities;
use super::outbox::{self, Outbox};
use crate::render;
use crate::workspace::threads::{self, Address, Consent, Conversation, SyncEvent, SyncOptions, ThreadId};
use crate::workspace::{Engine, Snapshot};

const ALWAYS: &str = "Always";
const THIS_ONCE: &str = "This Once";
const NEVER: &str = "Never";

/// With no `ids`, for the first current problem that has threads. It goes on in the background, since the
/// user may leave its question open.
pub(super) fn show(mut ids: Vec<ThreadId>, snapshot: Arc<Snapshot>, outbox: Outbox, abilities: Abilities) {
    tokio::task::spawn_blocking(move || {
        if ids.is_empty() {
            ids = snapshot.threads_of_problems().next().unwrap_or_default();
        }
        if let Err(error) = fetch_and_show(&ids, &snapshot.engine, &outbox, abilities) {
            outbox.show(MessageType::WARNING, &format!("{error:#}"));
        }
    });
}

fn fetch_and_show(ids: &[ThreadId], engine: &Engine, outbox: &Outbox, abilities: Abilities) -> Result<()> {
    let first = ids.first().context("no current failure has a forum thread")?;
    if engine.is_worth_fetching(ids)? {
        let fetched = fetch_with_consent(ids, outbox);
        // What was stored before is worth showing, whatever came of fetching.
        if engine.best_conversation(ids)?.is_none() {
            return fetched.map_err(|error| anyhow!("{error:#}. The thread is at {first}"));
        }
    }
    let best = engine.best_conversation(ids)?;
    present(&best.with_context(|| format!("the posts of {first} are not stored"))?, outbox, abilities)
}

fn fetch_with_consent(ids: &[ThreadId], outbox: &Outbox) -> Result<()> {
    // Never the `forum` setting, which a cloned project may have chosen.
    let options = SyncOptions::new(Address::pytorch())?.without_delay();
    let has_consent = match Consent::load()? {
        Consent::Always => true,
        Consent::Ask => ask(&options.forum, outbox)?,
        Consent::Never => bail!("fetching answers is switched off in {}", Consent::file().display()),
    };
    if !has_consent {
        return Ok(());
    }
    let mut last_notice = String::new();
    let mut on_event = |event: SyncEvent| match event {
        SyncEvent::Notice(notice) => last_notice = notice.to_owned(),
        SyncEvent::Waiting(wait) => {
            outbox.show(MessageType::INFO, &format!("The forum asks to wait {wait:.0?}."))
        }
        SyncEvent::Progress { .. } => {}
    };
    let report = threads::sync_few(&options, &[ids.to_vec()], &AtomicBool::new(false), &mut on_event)?;
    ensure!(report.fetched > 0, "{}", last_notice.trim_end_matches('.'));
    Ok(())
}

/// Remembers "always" and "never".
fn ask(forum: &Address, outbox: &Outbox) -> Result<bool> {
    let question = outbox::plain(&format!(
        "Fetch the answer from {forum}? Only thread numbers are sent, never your log or code. \
         The forum's terms are at {forum}/tos."
    ));
    let button = |title: &str| MessageActionItem { title: title.to_owned(), properties: Default::default() };
    let buttons = [ALWAYS, THIS_ONCE, NEVER].map(button).to_vec();
    let asking = outbox.client.show_message_request(MessageType::INFO, question, Some(buttons));
    let pressed = outbox.runtime.block_on(asking).context("this editor cannot ask whether to fetch")?;
    match pressed.as_ref().map(|button| button.title.as_str()) {
        Some(ALWAYS) => Consent::Always.save().map(|()| true),
        Some(THIS_ONCE) => Ok(true),
        Some(NEVER) => Consent::Never.save().map(|()| false),
        _ => Ok(false),
    }
}

fn present(conversation: &Conversation, outbox: &Outbox, abilities: Abilities) -> Result<()> {
    let thread = &conversation.thread;
    let markdown = render::thread::conversation(conversation);
    if abilities.shows_threads {
        outbox.send::<ShowThread>(json!({ "url": thread.url, "title": thread.title, "markdown": markdown }));
        return Ok(());
    }
    let file = threads::save_for_reading(&thread.id, &markdown)?;
    let uri = Url::from_file_path(&file).ok().context("the data folder has no address")?;
    let params = ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
    let is_shown =
        abilities.show_document && outbox.runtime.block_on(outbox.client.show_document(params)) == Ok(true);
    if !is_shown {
        outbox.show(MessageType::INFO, &format!("The thread is in {}", file.display()));
    }
    Ok(())
}
