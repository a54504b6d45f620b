//! A search index that is built at first use and never stored.

use tantivy::directory::RamDirectory;
use tantivy::schema::Schema;
use tantivy::{Index, IndexReader, ReloadPolicy, Searcher, TantivyDocument};

/// The least that tantivy accepts.
const WRITER_MEMORY: usize = 15_000_000;

/// It has one segment, in which the documents are numbered in the order given.
pub(super) fn searcher(
    schema: Schema,
    documents: impl Iterator<Item = TantivyDocument>,
) -> tantivy::Result<Searcher> {
    let builder = Index::builder().schema(schema);
    let mut writer = builder.single_segment_index_writer(RamDirectory::create(), WRITER_MEMORY)?;
    for document in documents {
        writer.add_document(document)?;
    }
    let index = writer.finalize()?;
    let reader: IndexReader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
    Ok(reader.searcher())
}
