//! What a restart must not undo, in a file of the data folder. It holds hashes and card ids, and no text.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::Hasher;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;
use tempfile::NamedTempFile;

use super::notices::Notices;
use crate::base::text::Text;
use crate::host::{files, watch};

const FILE_NAME: &str = "dismissals.json";
const FORMAT: u32 = 1;
/// Those of the oldest logs go first.
const MAX_RECORDS: usize = 10_000;

pub(super) struct Dismissals {
    path: PathBuf,
    stored: Stored,
    /// What has changed since the last save. Another editor may have changed the rest.
    unsaved: Stored,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    format: u32,
    /// By the log's path and the failure's lines.
    failures: BTreeMap<String, Record>,
    /// By the project's folder.
    muted: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    length: u64,
    written: SystemTime,
    /// Tells a log that has grown from one that was written anew.
    edges: Digest,
    pub(super) ending: Option<Ending>,
    /// What the user's files held at the failure.
    pub(super) sources: Vec<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Ending {
    Rerun,
    /// With all the others, so it still shows inside its log.
    Cleared,
    Dismissed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Digest(u64);

pub(super) struct LoggedFailure<'a> {
    pub(super) path: &'a Path,
    /// Of its message, and of its last repeat.
    pub(super) lines: [u64; 2],
    pub(super) length: u64,
    pub(super) written: SystemTime,
}

impl Dismissals {
    pub(super) fn open(folder: &Path, notices: &mut Notices) -> Self {
        let path = folder.join(FILE_NAME);
        let stored = read(&path).unwrap_or_else(|error| {
            notices.add(unusable(&path, &error));
            Stored::default()
        });
        Self { path, stored, unsaved: Stored::default() }
    }

    /// `None` if the log has been written anew since.
    pub(super) fn recall(&self, failure: &LoggedFailure) -> Option<&Record> {
        let record = self.stored.failures.get(&failure.key())?;
        let is_untouched = failure.length == record.length && failure.written == record.written;
        let has_grown =
            || failure.length > record.length && edges(failure.path, record.length) == Some(record.edges);
        (is_untouched || has_grown()).then_some(record)
    }

    pub(super) fn record(
        &mut self,
        failure: &LoggedFailure,
        ending: Option<Ending>,
        mut sources: Vec<Digest>,
    ) {
        let key = failure.key();
        if ending.is_none() && sources.is_empty() && !self.stored.failures.contains_key(&key) {
            return;
        }
        let Some(edges) = edges(failure.path, failure.length) else { return };
        sources.sort();
        sources.dedup();
        let record = Record { length: failure.length, written: failure.written, edges, ending, sources };
        self.stored.failures.insert(key.clone(), record.clone());
        self.unsaved.failures.insert(key, record);
    }

    pub(super) fn muted(&self, roots: &[PathBuf]) -> impl Iterator<Item = &String> {
        self.stored.muted.get(&project_key(roots)).into_iter().flatten()
    }

    pub(super) fn mute(&mut self, roots: &[PathBuf], card: String) {
        let cards = self.muted(roots).cloned().chain([card]).collect();
        self.set_muted(roots, cards);
    }

    pub(super) fn unmute_all(&mut self, roots: &[PathBuf]) {
        self.set_muted(roots, BTreeSet::new());
    }

    pub(super) fn save(&mut self, notices: &mut Notices) {
        if self.unsaved.failures.is_empty() && self.unsaved.muted.is_empty() {
            return;
        }
        if let Err(error) = merge_into(&self.path, std::mem::take(&mut self.unsaved)) {
            notices.add(unusable(&self.path, &error));
        }
    }

    fn set_muted(&mut self, roots: &[PathBuf], cards: BTreeSet<String>) {
        self.stored.muted.insert(project_key(roots), cards.clone());
        self.unsaved.muted.insert(project_key(roots), cards);
    }
}

impl Digest {
    /// An editor and the disk may differ in line endings and trailing space, and still hold the same code.
    pub(super) fn of_source(text: &Text) -> Self {
        let code = text.as_str().trim_start_matches('\u{feff}').trim_end();
        Self::of_parts(code.lines().map(|line| line.trim_end().as_bytes()))
    }

    /// The same in every release, unlike the standard library's hash.
    fn of_parts<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut hasher = SipHasher13::new();
        for part in parts {
            hasher.write(part);
            hasher.write(b"\n");
        }
        Self(hasher.finish())
    }

    fn key(self) -> String {
        format!("{:016x}", self.0)
    }
}

impl LoggedFailure<'_> {
    fn key(&self) -> String {
        let [first, last] = self.lines.map(u64::to_le_bytes);
        Digest::of_parts([self.path.as_os_str().as_encoded_bytes(), &first, &last]).key()
    }
}

fn project_key(roots: &[PathBuf]) -> String {
    Digest::of_parts(roots.first().map(|root| root.as_os_str().as_encoded_bytes())).key()
}

fn edges(log: &Path, length: u64) -> Option<Digest> {
    let edges = File::open(log).and_then(|mut file| watch::edges(&mut file, length));
    let edges = edges.inspect_err(|error| tracing::debug!(?log, %error, "cannot read a log's edges")).ok()?;
    Some(Digest::of_parts([&edges[..]]))
}

fn read(path: &Path) -> Result<Stored> {
    let text = match files::read_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Stored::default()),
        text => text?,
    };
    let document: serde_json::Value = serde_json::from_str(&text)?;
    if document["format"] != FORMAT {
        bail!("its format is {}, and this release reads {FORMAT}", document["format"]);
    }
    Ok(serde_json::from_value(document)?)
}

/// A file that cannot be read is left as it is.
fn merge_into(path: &Path, changes: Stored) -> Result<()> {
    let folder = path.parent().context("it is in no folder")?;
    fs::create_dir_all(folder)?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    let mut stored = Stored { format: FORMAT, ..read(path)? };
    stored.failures.extend(changes.failures);
    stored.muted.extend(changes.muted);
    stored.muted.retain(|_, cards| !cards.is_empty());
    if stored.failures.len() > MAX_RECORDS {
        let mut times: Vec<SystemTime> = stored.failures.values().map(|record| record.written).collect();
        times.sort();
        let oldest_kept = times[times.len() - MAX_RECORDS];
        stored.failures.retain(|_, record| record.written >= oldest_kept);
    }
    let copy = NamedTempFile::new_in(folder)?;
    fs::write(&copy, serde_json::to_vec(&stored)?)?;
    copy.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}

fn unusable(path: &Path, error: &anyhow::Error) -> String {
    format!(
        "{}: {error:#}; dismissals will not outlast a restart until it is mended or deleted",
        path.display()
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// As format 1 spells a project at `/p` that has muted one card.
    fn saved_file(folder: &Path) -> String {
        let mut dismissals = Dismissals::open(folder, &mut Notices::default());
        dismissals.mute(&["/p".into()], "one-card".to_owned());
        dismissals.save(&mut Notices::default());
        fs::read_to_string(folder.join(FILE_NAME)).unwrap()
    }

    #[test]
    fn reads_the_file_as_windows_saves_it() {
        let folder = tempfile::tempdir().unwrap();
        let text = format!("\u{feff}{}\r\n", saved_file(folder.path()));
        fs::write(
            folder.path().join(FILE_NAME),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        )
        .unwrap();
        let dismissals = Dismissals::open(folder.path(), &mut Notices::default());
        assert_eq!(dismissals.muted(&["/p".into()]).collect::<Vec<_>>(), ["one-card"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, cases: 64, ..Default::default() })]

        #[test]
        fn a_damaged_or_newer_file_is_named_and_left_whole(place in any::<prop::sample::Index>(), damage in "[ -~]{1,3}") {
            let folder = tempfile::tempdir().unwrap();
            let mut text = saved_file(folder.path());
            text.insert_str(place.index(text.len()), &damage);
            fs::write(folder.path().join(FILE_NAME), &text).unwrap();
            let mut notices = Notices::default();
            let mut dismissals = Dismissals::open(folder.path(), &mut notices);
            let is_refused = !notices.take_untold().is_empty();
            dismissals.mute(&["/q".into()], "another".to_owned());
            dismissals.save(&mut notices);
            prop_assert_eq!(fs::read_to_string(folder.path().join(FILE_NAME)).unwrap() == text, is_refused);
        }
    }
}
