//! Sends the program's own log to standard error. It never holds text from a user's log.

use std::sync::OnceLock;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Registry, fmt, reload};

const VARIABLE: &str = "TORCHMEDIC_LOG";

static FILTER: OnceLock<reload::Handle<Targets, Registry>> = OnceLock::new();

/// Logs at `level`, or at the environment's if that says more. May be called again.
pub(crate) fn set_level(level: LevelFilter) {
    let level = level.max(level_from_environment());
    if level == LevelFilter::OFF && FILTER.get().is_none() {
        return;
    }
    // Libraries log whole messages, and those can hold a log's text.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let filter = FILTER.get_or_init(|| {
        let (filter, handle) = reload::Layer::new(Targets::new());
        tracing_subscriber::registry().with(filter).with(fmt::layer().with_writer(std::io::stderr)).init();
        handle
    });
    filter.reload(only_ours).expect("the subscriber lives as long as the process");
}

fn level_from_environment() -> LevelFilter {
    match std::env::var(VARIABLE) {
        Ok(name) if !name.is_empty() => name.parse().unwrap_or(LevelFilter::DEBUG),
        _ => LevelFilter::OFF,
    }
}
