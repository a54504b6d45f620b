//! Settings from `torchmedic.toml`, `pyproject.toml` and the editor.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::cards::Severity;
use crate::host::files;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) card_folders: Vec<PathBuf>,
    pub(crate) mute: Vec<String>,
    pub(crate) severity: BTreeMap<String, Severity>,
    /// Whether the editor checks open Python files.
    pub(crate) checks: bool,
    /// Whether the editor announces a failure that it finds in a log on disk.
    pub(crate) notify: bool,
    /// Files, folders and globs to follow besides the workspace's logs.
    pub(crate) watch: Vec<PathBuf>,
    /// Globs of files and folders not to follow.
    pub(crate) ignore: Vec<String>,
    pub(crate) max_log_age_hours: f64,
    /// A folder as tracebacks name it, and where it is on this machine.
    pub(crate) path_map: BTreeMap<String, PathBuf>,
    pub(crate) forum: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct LoadedSettings {
    pub(crate) settings: Settings,
    pub(crate) file: Option<PathBuf>,
    /// What could not be used. The other settings still hold.
    pub(crate) problems: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            card_folders: Vec::new(),
            mute: Vec::new(),
            severity: BTreeMap::new(),
            checks: true,
            notify: true,
            watch: Vec::new(),
            ignore: Vec::new(),
            max_log_age_hours: 24.0,
            path_map: BTreeMap::new(),
            forum: "https://discuss.pytorch.org".to_owned(),
        }
    }
}

/// Reads the nearest settings file at or above `folder`. Keys in `from_editor` win over the file's.
pub(crate) fn load(folder: Option<&Path>, from_editor: &Map<String, Value>) -> LoadedSettings {
    let mut problems = Vec::new();
    let mut merged = Map::new();
    let nearest =
        folder.into_iter().flat_map(Path::ancestors).find_map(|folder| read_folder(folder, &mut problems));
    let file = nearest.map(|(file, table)| {
        merge(&mut merged, &table, &file.display().to_string(), file.parent(), &mut problems);
        file
    });
    merge(&mut merged, from_editor, "the editor's settings", folder, &mut problems);
    let settings = serde_json::from_value(Value::Object(merged)).unwrap_or_default();
    LoadedSettings { settings, file, problems }
}

/// `TORCHMEDIC_HOME`, or else the platform's folder for a program's data.
pub(crate) fn data_folder() -> PathBuf {
    use etcetera::BaseStrategy;
    if let Some(home) = std::env::var_os("TORCHMEDIC_HOME").filter(|home| !home.is_empty()) {
        return home.into();
    }
    let platform = etcetera::base_strategy::choose_native_strategy().map(|folders| folders.data_dir());
    platform.unwrap_or_default().join("torchmedic")
}

fn read_folder(folder: &Path, problems: &mut Vec<String>) -> Option<(PathBuf, Map<String, Value>)> {
    [("torchmedic.toml", ""), ("pyproject.toml", "/tool/torchmedic")].into_iter().find_map(
        |(name, section)| {
            let file = Some(folder.join(name)).filter(|file| file.is_file())?;
            let text = files::read_text(&file)
                .map_err(|error| problems.push(format!("{}: {error}", file.display())))
                .ok()?;
            // Another tool's mistake in pyproject.toml is not ours to report.
            if !section.is_empty() && !text.contains("torchmedic") {
                return None;
            }
            let document: Value = toml::from_str(&text).unwrap_or_else(|error| {
                let line = error.span().map_or(0, |span| text[..span.start].matches('\n').count()) + 1;
                problems.push(format!("{}:{line}: {}", file.display(), error.message()));
                Value::Object(Map::new())
            });
            Some((file, document.pointer(section)?.as_object()?.clone()))
        },
    )
}

/// Each key is checked alone, so that one mistake costs one setting.
fn merge(
    merged: &mut Map<String, Value>,
    given: &Map<String, Value>,
    origin: &str,
    base: Option<&Path>,
    problems: &mut Vec<String>,
) {
    for (key, value) in given.iter().filter(|(_, value)| !value.is_null()) {
        let alone = Value::Object(Map::from_iter([(key.clone(), value.clone())]));
        match serde_json::from_value::<Settings>(alone)
            .and_then(|settings| serde_json::to_value(settings.anchored(base)))
        {
            Ok(mut checked) => drop(merged.insert(key.clone(), checked[key].take())),
            Err(error) => problems.push(format!("{origin}: {key}: {error}")),
        }
    }
}

impl Settings {
    fn anchored(mut self, base: Option<&Path>) -> Self {
        for path in self.card_folders.iter_mut().chain(&mut self.watch).chain(self.path_map.values_mut()) {
            *path = match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(below_home), Some(home)) => home.join(below_home),
                _ => base.unwrap_or(Path::new("")).join(&path),
            };
        }
        self
    }
}
