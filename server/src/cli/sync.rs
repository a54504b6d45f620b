//! `torchmedic sync`

use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, bail};

use super::COULD_NOT_WORK;
use super::output::{self, Format};
use super::progress::Progress;
use crate::workspace::threads::{SyncEvent, SyncOptions};

#[derive(clap::Args)]
pub(super) struct Arguments {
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
    let engine = super::load_engine();
    let options = SyncOptions {
        is_mirror: arguments.mirror,
        delay: arguments.delay,
        limit: arguments.limit,
        ..SyncOptions::new(arguments.forum.as_ref().unwrap_or(&engine.settings.forum).parse()?)
    };
    let mut progress = Progress::new();
    // Ctrl-C simply ends the process: every step is committed as it is taken.
    let never = AtomicBool::new(false);
    let report = engine.sync(&options, &never, &mut |event| match event {
        SyncEvent::Progress { stage, done, total } => progress.show(stage, done, total),
        SyncEvent::Waiting(wait) => {
            progress.complain(&format!("The forum limits requests; waiting {wait:.0?}."))
        }
        SyncEvent::Notice(notice) => progress.complain(notice),
    })?;
    drop(progress);
    match format {
        Format::Json => output::print_json(&report)?,
        Format::Text => output::print(&report.to_string())?,
    }
    Ok(ExitCode::from(if report.failed > 0 { COULD_NOT_WORK } else { 0 }))
}

fn seconds(text: &str) -> Result<Duration> {
    match text.parse() {
        Ok(seconds @ 0.0..=100.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => bail!("expected a number of seconds from 0 to 100"),
    }
}
