//! The threads on disk, in SQLite.
//!
//! The journal is SQLite's default one and not a write-ahead log, which works neither in a read-only
//! folder nor on the network file systems that hold a cluster's home folders.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Row, TransactionBehavior, params};

use super::Address;
use super::thread::{Extent, Thread};

const FILE: &str = "threads.sqlite";
const FORMAT: i64 = 1;

const SCHEMA: &str = "
    CREATE TABLE store (identity TEXT NOT NULL, revision INTEGER NOT NULL, changed INTEGER);
    INSERT INTO store VALUES (hex(randomblob(8)), 0, NULL);

    CREATE TABLE threads (
        key INTEGER PRIMARY KEY AUTOINCREMENT, forum TEXT NOT NULL, number INTEGER NOT NULL,
        title TEXT NOT NULL, title_is_guessed INTEGER NOT NULL, solved INTEGER NOT NULL, accepted INTEGER,
        has_answer INTEGER NOT NULL, likes INTEGER NOT NULL, active INTEGER NOT NULL, UNIQUE (forum, number));
    CREATE TABLE bodies (key INTEGER PRIMARY KEY, posts TEXT NOT NULL);
    -- The last change to each thread, its removal included. The index follows this table.
    CREATE TABLE changes (revision INTEGER PRIMARY KEY, key INTEGER NOT NULL UNIQUE);

    -- Where sync stands, for each forum and each thread.
    CREATE TABLE walks (
        forum TEXT PRIMARY KEY, walk INTEGER NOT NULL, next_page INTEGER, listed_at INTEGER, synced_at INTEGER);
    CREATE TABLE visits (
        forum TEXT NOT NULL, number INTEGER NOT NULL, walk INTEGER, bumped INTEGER NOT NULL DEFAULT 0,
        fetched_at INTEGER, is_due INTEGER NOT NULL, failures INTEGER NOT NULL,
        PRIMARY KEY (forum, number)) WITHOUT ROWID;
";

const SELECT_THREAD: &str =
    "SELECT forum, number, title, title_is_guessed, solved, accepted, likes, active, posts
    FROM threads LEFT JOIN bodies USING (key)";

pub(super) struct Store {
    connection: Connection,
}

/// Names a thread in the store and the index, whatever its forum.
pub(super) type Key = i64;

/// Names one state of one store.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Version {
    pub(super) identity: String,
    pub(super) revision: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    Added,
    Updated,
    Unchanged,
}

pub(super) struct Counts {
    pub(super) threads: u32,
    pub(super) solved: u32,
    pub(super) answers: u32,
    /// In Unix seconds.
    pub(super) changed: Option<i64>,
}

/// Says what the user can do about an error that came from the store in `folder`.
pub(super) fn explain(error: anyhow::Error, folder: &Path) -> anyhow::Error {
    let Some(cause) = error.downcast_ref::<rusqlite::Error>() else { return error };
    let advice = match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "cannot grow: the disk is full. What was stored before is safe",
        Some(ErrorCode::SystemIoFailure) => {
            "cannot be written: is the disk or the quota full? What was stored is safe"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "cannot be written or opened; TORCHMEDIC_HOME chooses another folder"
        }
        Some(ErrorCode::DatabaseBusy) => "is kept busy by another program",
        _ => "is damaged; delete it, then import or sync again",
    };
    anyhow::anyhow!("{} {advice} ({cause})", path(folder).display())
}

fn path(folder: &Path) -> PathBuf {
    folder.join(FILE)
}

impl Store {
    /// Opens the store for writing, and makes it if there is none.
    pub(super) fn create(folder: &Path) -> anyhow::Result<Store> {
        std::fs::create_dir_all(folder).with_context(|| {
            format!("cannot create the data folder {} (TORCHMEDIC_HOME chooses another)", folder.display())
        })?;
        let mut store = Store { connection: Connection::open(path(folder))? };
        store.connection.busy_timeout(Duration::from_secs(60))?;
        // Spilling would lock readers out for the rest of a transaction instead of for its commit alone.
        store.connection.pragma_update(None, "cache_spill", false)?;
        store.write(|store| {
            if !store.has_schema(folder)? {
                store.connection.execute_batch(SCHEMA)?;
                store.connection.pragma_update(None, "user_version", FORMAT)?;
            }
            Ok(())
        })?;
        Ok(store)
    }

    /// Opens the store if there is one. `patience` is how long a read waits for another process's commit.
    pub(super) fn open(folder: &Path, patience: Duration) -> anyhow::Result<Option<Store>> {
        if !path(folder).try_exists().with_context(|| format!("cannot read {}", folder.display()))? {
            return Ok(None);
        }
        // Writable where possible, so as to roll back what a killed writer left half done.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let store = Store { connection: Connection::open_with_flags(path(folder), flags)? };
        store.connection.busy_timeout(patience)?;
        Ok(store.has_schema(folder)?.then_some(store))
    }

    /// Runs `work` in one transaction: all of it is stored or none.
    pub(super) fn write<T>(&mut self, work: impl FnOnce(&Store) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let transaction =
            rusqlite::Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let result = work(self)?;
        transaction.commit()?;
        Ok(result)
    }

    /// For sync's own tables.
    pub(super) fn connection(&self) -> &Connection {
        &self.connection
    }

    pub(super) fn version(&self) -> anyhow::Result<Version> {
        let read = |row: &Row| Ok(Version { identity: row.get(0)?, revision: row.get(1)? });
        Ok(self.connection.query_row("SELECT identity, revision FROM store", [], read)?)
    }

    pub(super) fn counts(&self) -> anyhow::Result<Counts> {
        let query = "SELECT count(*), coalesce(sum(solved), 0), coalesce(sum(has_answer), 0),
            nullif(max(coalesce((SELECT changed FROM store), 0), coalesce((SELECT max(synced_at) FROM walks), 0)), 0)
            FROM threads";
        Ok(self.connection.query_row(query, [], |row| {
            Ok(Counts {
                threads: row.get(0)?,
                solved: row.get(1)?,
                answers: row.get(2)?,
                changed: row.get(3)?,
            })
        })?)
    }

    pub(super) fn key(&self, forum: &Address, number: u32) -> anyhow::Result<Option<Key>> {
        let mut query =
            self.connection.prepare_cached("SELECT key FROM threads WHERE forum = ? AND number = ?")?;
        Ok(query.query_row(params![forum.as_str(), number], |row| row.get(0)).optional()?)
    }

    pub(super) fn thread(&self, key: Key) -> anyhow::Result<Option<(Address, Thread)>> {
        let mut query = self.connection.prepare_cached(&format!("{SELECT_THREAD} WHERE key = ?"))?;
        Ok(query.query_row([key], read_thread).optional()?)
    }

    pub(super) fn numbered(&self, forum: &Address, number: u32) -> anyhow::Result<Option<Thread>> {
        let Some(key) = self.key(forum, number)? else { return Ok(None) };
        Ok(self.thread(key)?.map(|(_, thread)| thread))
    }

    /// The first `limit` threads that were changed or removed after `revision`, each with its own revision.
    pub(super) fn changes(&self, revision: i64, limit: u32) -> anyhow::Result<Vec<(i64, Key)>> {
        let mut query = self
            .connection
            .prepare_cached("SELECT revision, key FROM changes WHERE revision > ? ORDER BY 1 LIMIT ?")?;
        let rows = query.query_map(params![revision, limit], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Merges `thread` with the stored copy. To be called inside [`Store::write`].
    pub(super) fn put(&self, forum: &Address, mut thread: Thread, extent: Extent) -> anyhow::Result<Outcome> {
        let known = self.key(forum, thread.number)?;
        if let Some((_, stored)) = known.map(|key| self.thread(key)).transpose()?.flatten() {
            thread = thread.merged(extent, &stored);
            if thread == stored {
                return Ok(Outcome::Unchanged);
            }
        }
        let has_answer = thread.answer().is_some_and(|post| !post.markdown.is_empty());
        let Thread { number, title, title_is_guessed, solved, accepted, likes, active, posts } = &thread;
        self.execute(
            "REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                known,
                forum.as_str(),
                number,
                title,
                title_is_guessed,
                solved,
                accepted,
                has_answer,
                likes,
                active
            ],
        )?;
        let key = self.connection.last_insert_rowid();
        self.execute("REPLACE INTO bodies VALUES (?, ?)", params![key, serde_json::to_string(posts)?])?;
        self.note_change(key)?;
        Ok(if known.is_some() { Outcome::Updated } else { Outcome::Added })
    }

    /// Returns whether the thread was there. To be called inside [`Store::write`].
    pub(super) fn remove(&self, forum: &Address, number: u32) -> anyhow::Result<bool> {
        let Some(key) = self.key(forum, number)? else { return Ok(false) };
        self.execute("DELETE FROM threads WHERE key = ?", [key])?;
        self.execute("DELETE FROM bodies WHERE key = ?", [key])?;
        self.note_change(key)?;
        Ok(true)
    }

    pub(super) fn execute(&self, statement: &str, values: impl rusqlite::Params) -> anyhow::Result<()> {
        self.connection.prepare_cached(statement)?.execute(values)?;
        Ok(())
    }

    fn note_change(&self, key: Key) -> anyhow::Result<()> {
        self.execute("UPDATE store SET revision = revision + 1, changed = unixepoch()", [])?;
        self.execute("REPLACE INTO changes VALUES ((SELECT revision FROM store), ?)", [key])
    }

    fn has_schema(&self, folder: &Path) -> anyhow::Result<bool> {
        let format: i64 = self.connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if format > FORMAT {
            bail!(
                "{} has format {format}, from a newer torchmedic; this one reads format {FORMAT}. \
                 Upgrade, or choose another folder with TORCHMEDIC_HOME",
                path(folder).display()
            );
        }
        Ok(format == FORMAT)
    }
}

fn read_thread(row: &Row) -> rusqlite::Result<(Address, Thread)> {
    let damaged = |error: anyhow::Error| rusqlite::types::FromSqlError::Other(error.into());
    let forum = row.get_ref(0)?.as_str()?.parse().map_err(damaged)?;
    let posts = serde_json::from_str(row.get_ref(8)?.as_str()?).map_err(|error| damaged(error.into()))?;
    let thread = Thread {
        number: row.get(1)?,
        title: row.get(2)?,
        title_is_guessed: row.get(3)?,
        solved: row.get(4)?,
        accepted: row.get(5)?,
        likes: row.get(6)?,
        active: row.get(7)?,
        posts,
    };
    Ok((forum, thread))
}
