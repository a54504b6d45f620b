//! `torchmedic sync`

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value;

use super::COULD_NOT_WORK;
use super::output::{self, DIM, Format};
use super::progress::Progress;
use crate::render;
use crate::workspace::threads::{self, FoundThread, ImportSource, SyncEvent, SyncOptions, ThreadId};
use crate::workspace::{self, Engine};

/// Ctrl-C simply ends the process: every step is committed as it is taken.
static NEVER_CANCELLED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Fetch only the threads for the failures in these logs, and show their answers
    #[arg(long = "for", value_name = "PATH", num_args = 1..)]
    logs: Vec<PathBuf>,
    /// Download one exported file, in any format that `import` reads, and import it
    #[arg(long, value_name = "URL", conflicts_with_all = ["logs", "mirror", "limit", "delay"])]
    from: Option<String>,
    /// The Discourse forum [default: the `forum` setting, or https://discuss.pytorch.org]
    #[arg(long, value_name = "URL")]
    forum: Option<String>,
    /// That address serves a copy of discuss.pytorch.org: store its threads as the PyTorch forum's
    #[arg(long, requires = "forum")]
    mirror: bool,
    /// Fetch at most this many threads in this run; 0 takes only the titles
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// The time between requests
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    delay: Duration,
}

pub(super) fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    if let Some(address) = &arguments.from {
        return super::import::import(&ImportSource::Web(address), arguments.forum.as_deref(), format);
    }
    let engine = super::load_engine();
    let forum = arguments.forum.as_ref().unwrap_or(&engine.settings.forum);
    let mut options = SyncOptions::new(forum.parse()?)?;
    options.is_mirror |= arguments.mirror;
    options.delay = arguments.delay;
    options.limit = arguments.limit;
    if !arguments.logs.is_empty() {
        return sync_for(&engine, &arguments.logs, &options, format);
    }
    let report = engine.sync(&options, &[], &NEVER_CANCELLED, &mut show_events())?;
    match format {
        Format::Json => output::print_json(&report)?,
        Format::Text => output::print(&report.to_string())?,
    }
    Ok(ExitCode::from(if report.failed > 0 { COULD_NOT_WORK } else { 0 }))
}

fn sync_for(engine: &Engine, logs: &[PathBuf], options: &SyncOptions, format: Format) -> Result<ExitCode> {
    let scan = workspace::scan(engine, logs, &mut |_, _| {});
    scan.unread.iter().for_each(|problem| output::complain(problem));
    let failures = scan.diagnosis.threads_of_worst_failures();
    if failures.iter().flatten().any(|id| id.forum != options.home()) {
        output::complain(&format!(
            "Threads of other forums than {} are left out; --forum chooses the forum, and --mirror says that it \
             is a copy of the PyTorch forum.",
            options.forum
        ));
    }
    let report = threads::sync_few(options, &failures, &NEVER_CANCELLED, &mut show_events())?;
    let best = best_threads(engine, &failures)?;
    match format {
        Format::Json => {
            let mut object = serde_json::to_value(&report)?;
            object["threads"] = best.iter().map(FoundThread::to_json).collect::<Value>();
            output::print_json(&object)?;
        }
        Format::Text if scan.diagnosis.diagnostics.is_empty() => output::print("No failure was found.")?,
        Format::Text if failures.is_empty() => {
            output::print(
                "No forum thread is known for these failures. `torchmedic scan` links to searches.",
            )?;
        }
        Format::Text => {
            for thread in &best {
                output::print(&format!("{}\n", output::page(&render::thread::answer(thread))))?;
            }
            output::print(&format!(
                "{report} {DIM}`torchmedic thread ADDRESS` shows a whole thread.{DIM:#}"
            ))?;
        }
    }
    let has_failed = !scan.unread.is_empty() || (report.failed > 0 && best.len() < failures.len());
    Ok(ExitCode::from(if has_failed { COULD_NOT_WORK } else { 0 }))
}

/// The best stored thread of each failure that has one.
fn best_threads(engine: &Engine, failures: &[Vec<ThreadId>]) -> Result<Vec<FoundThread>> {
    let mut best = Vec::new();
    for ids in failures {
        best.extend(engine.best_conversation(ids)?.map(|conversation| conversation.thread));
    }
    Ok(best)
}

/// The progress bar goes when this is dropped.
fn show_events() -> impl FnMut(SyncEvent) {
    let mut progress = Progress::new();
    move |event| match event {
        SyncEvent::Progress { stage, done, total } => progress.show(stage.label(), done, total),
        SyncEvent::Waiting(wait) => {
            progress.complain(&format!("The forum limits requests; waiting {wait:.0?}."))
        }
        SyncEvent::Notice(notice) => progress.complain(notice),
    }
}

fn seconds(text: &str) -> Result<Duration> {
    match text.parse() {
        Ok(seconds @ 0.0..=100.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => bail!("expected a number of seconds from 0 to 100"),
    }
}
