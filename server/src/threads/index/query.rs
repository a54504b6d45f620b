//! Finds threads in the index: candidates by BM25, then a verdict on each by its likeness to the query.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Context;
use tantivy::collector::TopDocs;
use tantivy::query::Query;
use tantivy::schema::{IndexRecordOption, Value};
use tantivy::{DocAddress, DocSet, TantivyDocument, Term};

use super::{BONUS_COLUMN, Index, RELEVANCE_COLUMN};
use crate::base::terms::{self, Likeness, TermWeights, Wording};
use crate::threads::store::Key;

const CANDIDATES: usize = 32;
const TERMS_IN_HEADLINES: usize = 8;
const TERMS_IN_BODIES: usize = 4;
/// The score from which an error and a headline are taken to be about one problem.
const GOOD_MATCH: f32 = 0.63;
/// Somebody who searches for an error will look at a somewhat weaker match.
const FAIR_MATCH: f32 = 0.55;
/// From this score even one of Python's stock errors, which has no subject, is found.
const SAME_WORDS: f32 = 0.9;
/// The share of a search's words, by weight, that a thread must have.
const ENOUGH_WORDS: f32 = 0.6;

#[derive(Clone, Copy, Debug)]
pub(in crate::threads) struct Hit {
    pub(in crate::threads) key: Key,
    /// The match, from 0 to 1, plus the thread's bonus.
    pub(in crate::threads) score: f32,
}

struct Candidate {
    address: DocAddress,
    key: Key,
    likeness: Likeness,
    relevance: f32,
    bonus: f32,
}

impl Index {
    /// The threads whose title, or an error in whose posts, is much like `message`; best first.
    pub(in crate::threads) fn threads_about(&self, message: &str) -> anyhow::Result<Vec<Hit>> {
        self.by_headline(message, CANDIDATES, |likeness| likeness.reaches(GOOD_MATCH))
    }

    /// The threads for an error or for plain words; best first, and at least `limit` if there are.
    pub(in crate::threads) fn search(&self, query: &str, limit: usize) -> anyhow::Result<Vec<Hit>> {
        if !terms::is_an_error(query) {
            return self.threads_with(&terms::without_chatter(query), limit);
        }
        let is_fair = |likeness: Likeness| {
            likeness.score() >= SAME_WORDS || (likeness.score() >= FAIR_MATCH && likeness.has_the_subject())
        };
        self.by_headline(query, CANDIDATES.max(limit * 2), is_fair)
    }

    fn by_headline(
        &self,
        message: &str,
        count: usize,
        is_good: fn(Likeness) -> bool,
    ) -> anyhow::Result<Vec<Hit>> {
        let mut weights = TermWeights::new(&self.searcher, self.fields.headline);
        let wording = weights.weigh(message);
        let query = weights.query(&wording, self.fields.headline, TERMS_IN_HEADLINES);
        let candidates = self.candidates(&query, count, &wording, &mut weights)?;
        let good = candidates.iter().filter(|candidate| is_good(candidate.likeness));
        Ok(ranked(good.map(|candidate| candidate.hit(candidate.likeness.score()))))
    }

    /// The threads that have enough of `words` anywhere.
    fn threads_with(&self, words: &str, limit: usize) -> anyhow::Result<Vec<Hit>> {
        let mut weights = TermWeights::new(&self.searcher, self.fields.headline);
        let wording = weights.weigh(words);
        let mut hits = Vec::new();
        for (field, term_count) in
            [(self.fields.headline, TERMS_IN_HEADLINES), (self.fields.body, TERMS_IN_BODIES)]
        {
            let query = weights.query(&wording, field, term_count);
            let candidates = self.candidates(&query, CANDIDATES.max(limit * 2), &wording, &mut weights)?;
            for (candidate, in_body) in candidates.iter().zip(self.shares_in_body(&wording, &candidates)?) {
                let anywhere = in_body.max(candidate.likeness.of_query);
                if anywhere >= ENOUGH_WORDS {
                    hits.push(candidate.hit(0.7 * candidate.likeness.score() + 0.3 * anywhere));
                }
            }
            hits = ranked(hits.into_iter());
            // A thread that has the words only in its text would rank below all of these.
            if hits.iter().filter(|hit| hit.score >= GOOD_MATCH).count() >= limit {
                break;
            }
        }
        Ok(hits)
    }

    /// The best `count` documents for `query`, in the index's order.
    fn candidates(
        &self,
        query: &dyn Query,
        count: usize,
        wording: &Wording,
        weights: &mut TermWeights,
    ) -> anyhow::Result<Vec<Candidate>> {
        let found = self.searcher.search(query, &TopDocs::with_limit(count).order_by_score())?;
        let mut addresses: Vec<DocAddress> = found.into_iter().map(|(_, address)| address).collect();
        addresses.sort();
        let mut candidates = Vec::new();
        for in_segment in addresses.chunk_by(|a, b| a.segment_ord == b.segment_ord) {
            let columns = self.searcher.segment_reader(in_segment[0].segment_ord).fast_fields();
            let keys = columns.i64("key")?;
            let relevances = columns.f64(RELEVANCE_COLUMN)?;
            let bonuses = columns.f64(BONUS_COLUMN)?;
            for &address in in_segment {
                let document: TantivyDocument = self.searcher.doc(address)?;
                let headline = document.get_first(self.fields.text).and_then(|text| text.as_str());
                candidates.push(Candidate {
                    address,
                    key: keys.first(address.doc_id).context("a document has no key")?,
                    likeness: wording.likeness(&weights.weigh(headline.unwrap_or_default())),
                    relevance: relevances.first(address.doc_id).unwrap_or(1.0) as f32,
                    bonus: bonuses.first(address.doc_id).unwrap_or(0.0) as f32,
                });
            }
        }
        Ok(candidates)
    }

    /// For each candidate, the share of `wording` that its thread's text has.
    fn shares_in_body(&self, wording: &Wording, candidates: &[Candidate]) -> anyhow::Result<Vec<f32>> {
        let mut shares = Vec::new();
        for in_segment in candidates.chunk_by(|a, b| a.address.segment_ord == b.address.segment_ord) {
            let segment = self.searcher.segment_reader(in_segment[0].address.segment_ord);
            let bodies = segment.inverted_index(self.fields.body)?;
            let mut found = vec![0.0; in_segment.len()];
            for (term, weight) in wording.terms() {
                let term = Term::from_field_text(self.fields.body, term);
                let Some(mut postings) = bodies.read_postings(&term, IndexRecordOption::Basic)? else {
                    continue;
                };
                for (candidate, found) in in_segment.iter().zip(&mut found) {
                    let document = candidate.address.doc_id;
                    if postings.doc() <= document && postings.seek(document) == document {
                        *found += weight;
                    }
                }
            }
            shares.extend(found.iter().map(|found| found / wording.weight()));
        }
        Ok(shares)
    }
}

impl Candidate {
    fn hit(&self, score: f32) -> Hit {
        Hit { key: self.key, score: score * self.relevance + self.bonus }
    }
}

/// Each thread once, by its best document. Among equals the one stored last comes first.
fn ranked(hits: impl Iterator<Item = Hit>) -> Vec<Hit> {
    let mut hits: Vec<Hit> = hits.collect();
    hits.sort_by_key(|hit| Reverse(((hit.score * 1e5) as i64, hit.key)));
    let mut seen = HashSet::new();
    hits.retain(|hit| seen.insert(hit.key));
    hits
}
