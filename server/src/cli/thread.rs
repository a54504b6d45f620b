//! `torchmedic thread`

use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;

use super::output::{self, Format};
use crate::render;
use crate::workspace::threads::ThreadId;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Its address, or its number on the PyTorch forum
    thread: ThreadId,
}

pub(super) fn run(Arguments { thread: id }: &Arguments, format: Format) -> Result<ExitCode> {
    let stored = super::load_engine().forum.conversation(id)?;
    let conversation = stored.with_context(|| {
        format!(
            "the posts of {id} are not stored; `torchmedic sync --for LOG` fetches the threads of a failure"
        )
    })?;
    let markdown = render::thread::conversation(&conversation);
    match format {
        Format::Json => {
            let mut object = conversation.thread.to_json();
            object["markdown"] = json!(markdown);
            output::print_json(&object)?;
        }
        Format::Text => output::print(&output::page(&markdown))?,
    }
    Ok(ExitCode::SUCCESS)
}
