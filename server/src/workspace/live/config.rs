//! The settings and cards in force, and the files whose change brings new ones.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::dismissals::Dismissals;
use crate::host::settings;
use crate::host::walk;
use crate::host::watch::{Scope, Stamp};
use crate::workspace::Engine;

type Stamps = Vec<(PathBuf, Option<Stamp>)>;

pub(super) struct Config {
    pub(super) roots: Vec<PathBuf>,
    pub(super) from_editor: Map<String, Value>,
    pub(super) engine: Arc<Engine>,
    pub(super) scope: Scope,
    settings_files: Stamps,
    card_files: Stamps,
}

impl Config {
    /// The first folder that has a settings file speaks for all.
    pub(super) fn load(
        roots: Vec<PathBuf>,
        from_editor: Map<String, Value>,
        dismissals: &Dismissals,
        before: Option<&Self>,
    ) -> Self {
        let settings_files = settings_files(&roots);
        let mut candidates = roots.iter().map(|root| settings::load(Some(root), &from_editor));
        let with_file = candidates.find(|loaded| loaded.file.is_some());
        let mut loaded =
            with_file.unwrap_or_else(|| settings::load(roots.first().map(PathBuf::as_path), &from_editor));
        let card_files = card_files(&loaded.settings.card_folders);
        let watched = loaded.settings.watch.iter().filter_map(|path| std::path::absolute(path).ok());
        let followed: Vec<PathBuf> = roots.iter().cloned().chain(watched.map(without_parents)).collect();
        let scope = Scope::new(&followed, &loaded.settings, &mut loaded.problems);
        let mut engine = Engine::new(loaded);
        engine.settings.mute.extend(dismissals.muted(&roots).cloned());
        if let Some(before) = before {
            engine.machine = before.engine.machine.clone();
        }
        // With the same deck, no log has to be read again.
        if let Some(before) = before.filter(|before| before.card_files == card_files) {
            engine.deck = before.engine.deck.clone();
        }
        Self { roots, from_editor, engine: Arc::new(engine), scope, settings_files, card_files }
    }

    pub(super) fn has_changed_on_disk(&self) -> bool {
        settings_files(&self.roots) != self.settings_files
            || card_files(&self.engine.settings.card_folders) != self.card_files
    }
}

/// An editor would take `project/../logs/a.log` for another file than `logs/a.log`.
fn without_parents(path: PathBuf) -> PathBuf {
    let climb = path.ancestors().find(|start| start.ends_with(".."));
    let resolved = climb.and_then(|climb| {
        let rest = path.strip_prefix(climb).ok()?;
        Some(climb.canonicalize().ok()?.iter().chain(rest).collect())
    });
    resolved.unwrap_or(path)
}

fn settings_files(roots: &[PathBuf]) -> Stamps {
    let folders = roots.iter().flat_map(|root| root.ancestors());
    stamps(folders.flat_map(|folder| ["torchmedic.toml", "pyproject.toml"].map(|name| folder.join(name))))
}

fn card_files(folders: &[PathBuf]) -> Stamps {
    stamps(folders.iter().flat_map(|folder| walk::all_files(folder).flatten()))
}

fn stamps(files: impl Iterator<Item = PathBuf>) -> Stamps {
    files.map(|file| (file.clone(), Stamp::of_file(&file))).collect()
}
