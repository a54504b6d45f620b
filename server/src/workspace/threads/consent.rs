//! Whether an editor may fetch a finding's threads when asked for the answer.
//!
//! The choice is kept in the user's data folder and nowhere else, so no project and no workspace can make it.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::host::{files, settings};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Consent {
    #[default]
    Ask,
    Always,
    Never,
}

#[derive(Serialize, Deserialize)]
struct ConsentFile {
    #[serde(default)]
    fetch_answers: Consent,
}

impl Consent {
    pub(crate) fn file() -> PathBuf {
        settings::data_folder().join("consent.toml")
    }

    pub(crate) fn load() -> anyhow::Result<Consent> {
        let unreadable = || format!("cannot read {}", Consent::file().display());
        let text = match files::read_text(&Consent::file()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Consent::Ask),
            result => result.with_context(unreadable)?,
        };
        let written: ConsentFile = toml::from_str(&text).with_context(unreadable)?;
        Ok(written.fetch_answers)
    }

    pub(crate) fn save(self) -> anyhow::Result<()> {
        let setting = toml::to_string(&ConsentFile { fetch_answers: self })?;
        let text = format!(
            "# Whether editors fetch the forum's answer: \"ask\", \"always\" or \"never\".\n{setting}"
        );
        let saved = std::fs::create_dir_all(settings::data_folder())
            .and_then(|()| std::fs::write(Consent::file(), text));
        saved.with_context(|| format!("cannot write {}", Consent::file().display()))
    }
}
