//! Where sync stands, kept in the store and written in the same transactions as the threads.
//!
//! A walk is one pass over the forum's list of solved topics. A visit is what is known of one topic: the
//! last walk that listed it, when it was fetched, and whether it is due to be fetched again.

use rusqlite::{OptionalExtension, Row, params};

use crate::threads::Address;
use crate::threads::html::CONVERSION;
use crate::threads::store::Store;

/// A new accepted answer or an edit does not show in the list, so each run rereads some old threads.
const STALE_SECONDS: i64 = 30 * 86_400;
const STALE_PER_RUN: u32 = 100;
/// An interrupted run goes on with the list that it has, unless that is older than this.
const LIST_SECONDS: i64 = 86_400;

pub(super) struct Ledger<'a> {
    pub(super) store: &'a Store,
    pub(super) forum: &'a Address,
}

pub(super) struct Due {
    pub(super) number: u32,
    pub(super) title: String,
    pub(super) has_body: bool,
    pub(super) failures: u32,
}

impl Ledger<'_> {
    pub(super) fn is_first_run(&self) -> anyhow::Result<bool> {
        Ok(self.row("SELECT 1 FROM walks WHERE forum = ?", [self.forum.as_str()], |_| Ok(()))?.is_none())
    }

    /// Starts a walk unless the last run was interrupted, and returns the page to go on from, if any.
    pub(super) fn begin(&self) -> anyhow::Result<Option<u32>> {
        self.store.execute(
            "INSERT INTO walks VALUES (?1, 1, 0, NULL, NULL) ON CONFLICT DO UPDATE SET walk = walk + 1, next_page = 0
             WHERE next_page IS NULL AND (listed_at IS NULL OR abs(unixepoch() - listed_at) > ?2)",
            params![self.forum.as_str(), LIST_SECONDS],
        )?;
        Ok(self
            .row("SELECT next_page FROM walks WHERE forum = ?", [self.forum.as_str()], |row| row.get(0))?
            .flatten())
    }

    /// Notes an item of the list, before its title is stored. It is due if new, bumped, or solved since.
    pub(super) fn listed(&self, number: u32, bumped: i64, solved: bool) -> anyhow::Result<()> {
        self.store.execute(
            "INSERT INTO visits VALUES (?1, ?2, (SELECT walk FROM walks WHERE forum = ?1), ?3, NULL, 1, 0)
             ON CONFLICT DO UPDATE SET walk = excluded.walk, bumped = max(bumped, ?3), is_due = is_due OR ?3 > bumped
                OR ?4 IS NOT (SELECT solved FROM threads WHERE forum = ?1 AND number = ?2)",
            params![self.forum.as_str(), number, bumped, solved],
        )
    }

    pub(super) fn turn_page(&self, next_page: u32) -> anyhow::Result<()> {
        self.store.execute(
            "UPDATE walks SET next_page = ? WHERE forum = ?",
            params![next_page, self.forum.as_str()],
        )
    }

    /// After a walk to the very end: what it should have listed and did not was removed or is no longer
    /// solved, or else slipped between two pages. Fetching it tells which.
    pub(super) fn doubt_unlisted(&self) -> anyhow::Result<()> {
        self.store.execute(
            "INSERT INTO visits SELECT forum, number, NULL, 0, NULL, 1, 0 FROM threads LEFT JOIN visits USING (forum, number)
             WHERE forum = ?1 AND (solved OR walk IS NOT NULL) AND walk IS NOT (SELECT walk FROM walks WHERE forum = ?1)
             ON CONFLICT DO UPDATE SET is_due = 1, walk = NULL",
            [self.forum.as_str()],
        )
    }

    pub(super) fn end_walk(&self) -> anyhow::Result<()> {
        self.store.execute(
            "UPDATE visits SET is_due = 1 WHERE forum = ?1 AND number IN (
                SELECT number FROM visits JOIN threads USING (forum, number)
                WHERE forum = ?1 AND fetched_at < unixepoch() - ?2 ORDER BY fetched_at LIMIT ?3)",
            params![self.forum.as_str(), STALE_SECONDS, STALE_PER_RUN],
        )?;
        self.store.execute(
            "UPDATE walks SET next_page = NULL, listed_at = unixepoch() WHERE forum = ?",
            [self.forum.as_str()],
        )
    }

    /// Makes due what an earlier release fetched and kept less of. Each stays as it is until it is fetched.
    pub(super) fn doubt_older_conversions(&self) -> anyhow::Result<()> {
        self.store.execute(
            "UPDATE visits SET is_due = 1 WHERE forum = ?1 AND fetched_at IS NOT NULL AND number IN (
                SELECT number FROM threads JOIN bodies USING (key)
                WHERE forum = ?1 AND posts != '[]' AND coalesce(posts ->> '$[0].conversion', 0) < ?2)",
            params![self.forum.as_str(), CONVERSION],
        )
    }

    pub(super) fn end_run(&self) -> anyhow::Result<()> {
        self.store.execute(
            "UPDATE walks SET listed_at = NULL, synced_at = unixepoch() WHERE forum = ?",
            [self.forum.as_str()],
        )
    }

    /// One that failed counts as tried: it is due, and so is tried again with the rest.
    pub(super) fn was_tried_lately(&self, number: u32) -> anyhow::Result<bool> {
        let query = "SELECT 1 FROM visits WHERE forum = ? AND number = ?
            AND (fetched_at >= unixepoch() - ? AND NOT is_due OR failures)";
        Ok(self.row(query, params![self.forum.as_str(), number, STALE_SECONDS], |_| Ok(()))?.is_some())
    }

    /// `active` is when the fetched copy was last posted to or edited, which is what bumps a topic.
    pub(super) fn fetched(&self, number: u32, active: i64) -> anyhow::Result<()> {
        self.store.execute(
            "INSERT INTO visits VALUES (?1, ?2, NULL, ?3, unixepoch(), 0, 0)
             ON CONFLICT DO UPDATE SET bumped = max(bumped, ?3), fetched_at = unixepoch(), is_due = 0, failures = 0",
            params![self.forum.as_str(), number, active],
        )
    }

    pub(super) fn failed(&self, number: u32) -> anyhow::Result<()> {
        self.store.execute(
            "INSERT INTO visits VALUES (?, ?, NULL, 0, NULL, 1, 1)
             ON CONFLICT DO UPDATE SET is_due = 1, failures = failures + 1",
            params![self.forum.as_str(), number],
        )
    }

    /// Newest first.
    pub(super) fn due(&self) -> anyhow::Result<Vec<Due>> {
        let mut query = self.store.connection().prepare(
            "SELECT number, coalesce(title, ''), fetched_at IS NOT NULL OR has_answer IS 1, failures
             FROM visits LEFT JOIN threads USING (forum, number)
             WHERE forum = ? AND is_due ORDER BY number DESC",
        )?;
        let read = |row: &Row| {
            Ok(Due { number: row.get(0)?, title: row.get(1)?, has_body: row.get(2)?, failures: row.get(3)? })
        };
        Ok(query.query_map([self.forum.as_str()], read)?.collect::<Result<_, _>>()?)
    }

    fn row<T>(
        &self,
        query: &str,
        values: impl rusqlite::Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        Ok(self.store.connection().query_row(query, values, read).optional()?)
    }
}
