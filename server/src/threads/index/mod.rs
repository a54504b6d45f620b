//! The tantivy index of the store: a cache, which records the version of the store that it holds.
//!
//! A thread has one document for its title and text, and one for each error in its posts, so that an
//! error is compared with one error and not with a whole conversation.

mod build;
mod query;
mod read_only;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tantivy::schema::{FAST, Field, INDEXED, STORED, Schema};
use tantivy::{ReloadPolicy, Searcher};

pub(super) use self::build::{Lock, SOLVED_BONUS, update, update_if_free};
pub(super) use self::query::Hit;
use self::read_only::ReadOnlyDirectory;
use super::store::Version;
use crate::base::terms;

/// Raise this when the schema, the terms or the errors taken from a post change: indexes are then rebuilt.
const LAYOUT: u32 = 2;
/// The columns' names on disk. Other names would have two releases rebuild each other's index.
const RELEVANCE_COLUMN: &str = "bearing";
const BONUS_COLUMN: &str = "standing";

/// The index as it was when opened.
pub(super) struct Index {
    searcher: Searcher,
    fields: Fields,
    pub(super) version: Version,
}

struct Fields {
    key: Field,
    /// The terms of a title or of one error.
    headline: Field,
    /// The terms of the whole thread, in the title's document only.
    body: Field,
    /// The headline as written.
    text: Field,
    /// How far a match with this headline speaks for the thread, up to 1.
    relevance: Field,
    /// What decides between equal matches: solved, then recent and liked.
    bonus: Field,
}

/// The payload of every commit.
#[derive(Serialize, Deserialize)]
struct Stamp {
    layout: u32,
    store: String,
    revision: i64,
}

impl Index {
    /// Fails if the index is missing, of another layout or visibly damaged.
    pub(super) fn open(data_folder: &Path) -> anyhow::Result<Index> {
        let folder = folder(data_folder);
        let index = tantivy::Index::open(ReadOnlyDirectory::open(&folder)?)?;
        let metas = index.load_metas()?;
        let stamp: Stamp = serde_json::from_str(metas.payload.as_deref().context("the index is empty")?)?;
        let (schema, fields) = schema();
        ensure!(stamp.layout == LAYOUT && metas.schema == schema, "the index is of another version");
        // Checksums take too long for every start, but no segment is rightly changed after its commit.
        let modified = |file: &Path| folder.join(file).metadata().and_then(|file| file.modified()).ok();
        let committed = modified(Path::new("meta.json"));
        if metas.list_segment_files().iter().any(|file| modified(file) > committed) {
            ensure!(index.validate_checksum()?.is_empty(), "the index is damaged");
        }
        let reader: tantivy::IndexReader =
            index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        let version = Version { identity: stamp.store, revision: stamp.revision };
        Ok(Index { searcher: reader.searcher(), fields, version })
    }

    /// Whether this is an index of `store`, now or earlier. Its keys mean nothing in any other store.
    pub(super) fn is_of(&self, store: &Version) -> bool {
        self.version.identity == store.identity && self.version.revision <= store.revision
    }
}

/// Runs `work`, in which tantivy may panic at a damaged file.
pub(super) fn guarded<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    result.unwrap_or_else(|_| Err(anyhow::anyhow!("the index is damaged")))
}

fn folder(data_folder: &Path) -> PathBuf {
    data_folder.join("index")
}

fn schema() -> (Schema, Fields) {
    let mut schema = Schema::builder();
    let fields = Fields {
        key: schema.add_i64_field("key", INDEXED | FAST),
        headline: schema.add_text_field("headline", terms::field_options()),
        body: schema.add_text_field("body", terms::field_options()),
        text: schema.add_text_field("text", STORED),
        relevance: schema.add_f64_field(RELEVANCE_COLUMN, FAST),
        bonus: schema.add_f64_field(BONUS_COLUMN, FAST),
    };
    (schema.build(), fields)
}
