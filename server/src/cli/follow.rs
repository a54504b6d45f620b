//! `torchmedic scan --follow`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::output::{self, Format};
use crate::render::Finding;
use crate::workspace::{self, Engine, Followed};

pub(super) fn run(engine: Engine, paths: &[PathBuf], format: Format) -> Result<ExitCode> {
    let diagnosis = workspace::follow(&engine, paths, &mut |followed| match (followed, format) {
        (Followed::Failure(found), Format::Json) => {
            output::print_json(&json!({ "findings": [Finding::new(found)] }))
        }
        (Followed::Failure(found), Format::Text) => output::print(&output::terminal().describe(found)),
        (Followed::Notice(notice), _) => {
            output::complain(notice);
            Ok(())
        }
    })?;
    Ok(output::exit_code(&diagnosis, 0))
}
