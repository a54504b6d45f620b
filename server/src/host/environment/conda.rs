//! What conda's records in `conda-meta` add to the packages' own metadata.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::packages::{Packages, normalised};
use super::{entries, small_text};
use crate::base::pattern::pattern;

pub(super) struct Conda {
    folder: PathBuf,
    /// By normalised name, with `torch` for conda's `pytorch`.
    records: BTreeMap<String, Record>,
}

struct Record {
    version: String,
    file: PathBuf,
}

#[derive(Deserialize)]
struct Source {
    channel: String,
}

impl Conda {
    /// `None` unless conda made the environment.
    pub(super) fn read(root: &Path) -> Option<Self> {
        let folder = root.join("conda-meta");
        if !folder.is_dir() {
            return None;
        }
        let mut records = BTreeMap::new();
        for (name, file) in entries(&folder) {
            if let Some(parts) = pattern!(r"^(.+)-([^-]+)-[^-]+\.json$").captures(&name) {
                let name = if &parts[1] == "pytorch" { "torch".to_owned() } else { normalised(&parts[1]) };
                records.insert(name, Record { version: parts[2].to_owned(), file });
            }
        }
        Some(Self { folder, records })
    }

    pub(super) fn version_of(&self, name: &str) -> Option<&str> {
        self.records.get(name).map(|record| record.version.as_str())
    }

    /// The Python packages that conda installed and pip has not replaced, and those that steer PyTorch's build.
    pub(super) fn own_packages(&self, packages: &Packages) -> Vec<&str> {
        let is_own = |name: &&String| match packages.get(name) {
            Some(package) if package.name != "torch" => {
                package.installer().is_none_or(|installer| installer.starts_with("conda"))
            }
            _ => ["torch", "cpuonly", "pytorch-cpu"].contains(&name.as_str()),
        };
        self.records.keys().filter(is_own).map(String::as_str).collect()
    }

    /// Where PyTorch came from, or else Python.
    pub(super) fn channel(&self) -> Option<String> {
        let record = self.records.get("torch").or_else(|| self.records.get("python"))?;
        let source: Source = serde_json::from_str(&small_text(&record.file)?).ok()?;
        let without_platform = pattern!(r"/(?:noarch|(?:linux|osx|win)-\w+)/?$").replace(&source.channel, "");
        without_platform.trim_end_matches('/').rsplit('/').next().map(str::to_owned)
    }

    /// The one that last changed the environment: `conda`, `mamba` or `micromamba`.
    pub(super) fn program(&self) -> String {
        let history = small_text(&self.folder.join("history")).unwrap_or_default();
        let commands =
            pattern!(r"(?m)^# cmd: (?:\S*[/\\])?(micromamba|mamba|conda)\b").captures_iter(&history);
        commands.last().map_or_else(|| "conda".to_owned(), |command| command[1].to_owned())
    }
}
