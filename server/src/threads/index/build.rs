//! Brings the index up to date with the store, from nothing if it must.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use tantivy::indexer::LogMergePolicy;
use tantivy::{IndexSettings, IndexWriter, TantivyDocument, Term, doc};

use super::{Fields, Index, LAYOUT, Stamp, folder, guarded, schema};
use crate::base::terms;
use crate::log;
use crate::threads::markup::plain_text;
use crate::threads::store::{Key, Store, Version};
use crate::threads::thread::Thread;

/// What being solved adds to a match's score, which runs to 1.
pub(in crate::threads) const SOLVED_BONUS: f64 = 0.08;
const WRITER_MEMORY: usize = 48 << 20;
/// A rebuild that is killed goes on from its last commit.
const THREADS_PER_COMMIT: u32 = 20_000;
/// A merge maps all its segments into memory, so those of more documents are left as they are.
const LARGEST_MERGED_SEGMENT: usize = 150_000;
const ERRORS_PER_THREAD: usize = 8;
/// In bytes. Only the opening of an error is ever compared.
const LONGEST_HEADLINE: usize = 400;

/// The right to write the index. The system takes it back when its process ends, however that happens.
pub(in crate::threads) struct Lock {
    _file: File,
}

impl Lock {
    pub(in crate::threads) fn wait(data_folder: &Path) -> anyhow::Result<Lock> {
        let file = Lock::file(data_folder)?;
        file.lock().context("cannot lock the search index")?;
        Ok(Lock { _file: file })
    }

    /// `None` while someone else is writing the index.
    fn if_free(data_folder: &Path) -> anyhow::Result<Option<Lock>> {
        let file = Lock::file(data_folder)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context("cannot lock the search index"),
        }
    }

    fn file(data_folder: &Path) -> anyhow::Result<File> {
        let file = File::options().create(true).append(true).read(true).open(data_folder.join("index.lock"));
        file.with_context(|| format!("cannot write the search index in {}", data_folder.display()))
    }
}

/// Indexes what changed in the store. `progress` gets the changes done and their total.
pub(in crate::threads) fn update(
    data_folder: &Path,
    _: &Lock,
    progress: &mut dyn FnMut(u64, u64),
) -> anyhow::Result<()> {
    let Some(store) = Store::open(data_folder, Duration::from_secs(60))? else { return Ok(()) };
    let target = store.version()?;
    let indexed = guarded(|| {
        let index = Index::open(data_folder)?;
        ensure!(index.is_of(&target) && index.searcher.index().validate_checksum()?.is_empty());
        Ok(index.version.revision)
    });
    if indexed.as_ref().is_ok_and(|&revision| revision == target.revision) {
        return Ok(());
    }
    let folder = folder(data_folder);
    guarded(|| match indexed {
        Ok(revision) => extend(&tantivy::Index::open_in_dir(&folder)?, &store, revision, &target, progress),
        Err(_) => extend(&create(&folder)?, &store, 0, &target, progress),
    })
    .with_context(|| format!("cannot write the search index in {}; the threads are safe", folder.display()))
}

/// Does nothing while another holds the lock, since that one is indexing the same threads.
pub(in crate::threads) fn update_if_free(data_folder: &Path) -> anyhow::Result<()> {
    match Lock::if_free(data_folder)? {
        Some(lock) => update(data_folder, &lock, &mut |_, _| {}),
        None => Ok(()),
    }
}

fn create(folder: &Path) -> anyhow::Result<tantivy::Index> {
    match fs::symlink_metadata(folder) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(folder)?,
        Ok(_) => fs::remove_file(folder)?,
        Err(_) => {}
    }
    fs::create_dir(folder)?;
    // A lookup reads dozens of scattered headlines, and decompresses a block for each.
    let settings = IndexSettings { docstore_blocksize: 2048, ..IndexSettings::default() };
    Ok(tantivy::Index::builder().schema(schema().0).settings(settings).create_in_dir(folder)?)
}

fn extend(
    index: &tantivy::Index,
    store: &Store,
    start: i64,
    target: &Version,
    progress: &mut dyn FnMut(u64, u64),
) -> anyhow::Result<()> {
    let (_, fields) = schema();
    let mut writer: IndexWriter = index.writer_with_num_threads(1, WRITER_MEMORY)?;
    // Every term of a query is looked up in every segment.
    let mut merging = LogMergePolicy::default();
    merging.set_min_num_segments(3);
    merging.set_max_docs_before_merge(LARGEST_MERGED_SEGMENT);
    writer.set_merge_policy(Box::new(merging));
    // A killed writer leaves files whose names this one would use again.
    writer.garbage_collect_files().wait()?;
    let mut revision = start;
    loop {
        let changes = store.changes(revision, THREADS_PER_COMMIT)?;
        for &(changed, key) in &changes {
            writer.delete_term(Term::from_field_i64(fields.key, key));
            if let Some((_, thread)) = store.thread(key)? {
                for document in documents(key, &thread, &fields) {
                    writer.add_document(document)?;
                }
            }
            revision = changed;
            progress(revision.abs_diff(start), target.revision.max(revision).abs_diff(start));
        }
        let mut commit = writer.prepare_commit()?;
        commit.set_payload(&serde_json::to_string(&Stamp {
            layout: LAYOUT,
            store: target.identity.clone(),
            revision,
        })?);
        commit.commit()?;
        if changes.is_empty() || revision >= target.revision {
            return Ok(writer.wait_merging_threads()?);
        }
    }
}

fn documents(key: Key, thread: &Thread, fields: &Fields) -> Vec<TantivyDocument> {
    let document = |headline: &str, relevance: f64| {
        let headline = &headline[..headline.floor_char_boundary(LONGEST_HEADLINE)];
        doc!(
            fields.key => key,
            fields.headline => padded_unless_answered(terms::indexed(headline), thread),
            fields.text => headline,
            fields.relevance => relevance,
            fields.bonus => bonus(thread),
        )
    };
    let mut documents = vec![document(&thread.title, 1.0)];
    let mut body = terms::indexed(&thread.title);
    let mut seen = Vec::new();
    for post in &thread.posts {
        let text = plain_text(&post.markdown);
        body += &terms::indexed(&text);
        // An error posted after the answer is seldom what that answer solves.
        let relevance = match thread.answer() {
            _ if post.number == 1 => 1.0,
            Some(answer) if post.number > answer.number => 0.8,
            _ => 0.9,
        };
        for error in log::error_messages(&text) {
            let terms = terms::indexed(&error);
            if seen.len() < ERRORS_PER_THREAD && !seen.contains(&terms) {
                seen.push(terms);
                documents.push(document(&error, relevance));
            }
        }
    }
    documents[0].add_text(fields.body, body);
    documents
}

/// A common error has thousands of equal headlines, and BM25 passes on only a few dozen. It favours short
/// ones, so padding the others puts the solved and answered among those few at no cost to a query.
fn padded_unless_answered(terms: String, thread: &Thread) -> String {
    let steps = usize::from(!thread.solved) + usize::from(thread.answer().is_none());
    let padding = "- ".repeat(steps * (1 + terms.len() / 120));
    terms + &padding
}

/// Added to a match's score: for being solved, then for an answer at hand, then for recency and likes.
fn bonus(thread: &Thread) -> f64 {
    let years_since_2016 = (thread.active as f64 / 31_557_600.0 - 46.0).clamp(0.0, 40.0);
    let solved = if thread.solved { SOLVED_BONUS } else { 0.0 };
    let answered = if thread.answer().is_some() { 0.03 } else { 0.0 };
    solved + answered + years_since_2016 * 0.0005 + f64::from(thread.likes.min(1000)).ln_1p() * 0.001
}
