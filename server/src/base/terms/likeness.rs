//! How alike two texts are. Both indexes find candidates by BM25 and then judge them here: a BM25 score
//! ranks, but cannot tell a good match from the least bad one.

use std::collections::HashMap;

use tantivy::query::{BooleanQuery, BoostQuery, Occur, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{Searcher, Term};

use super::{split, stock, words};

/// What tells one error from another is at its start; the rest is advice and stack frames.
const WORDS_COMPARED: usize = 60;

/// Weighs texts by how rare their terms are in one field of an index.
pub(crate) struct TermWeights<'a> {
    searcher: &'a Searcher,
    field: Field,
    rarities: HashMap<String, f32>,
}

/// The distinct terms of a text, each weighted by its rarity and by how early it stands.
pub(crate) struct Wording {
    terms: Vec<(String, f32)>,
    /// For each word in order, its place in `terms`.
    sequence: Vec<usize>,
    /// The weight of each word of the first sentence.
    opening: Vec<f32>,
    is_stock: bool,
}

/// How much of each of two texts the other has, from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Likeness {
    pub(crate) of_query: f32,
    of_candidate: f32,
    /// How much of the query's first sentence the candidate quotes word for word.
    quoted: f32,
    /// The weight that they share. A term found in few documents weighs about 1.
    shared: f32,
    /// The share of the query in the weightiest term that the candidate lacks.
    largest_miss: f32,
    /// The query is one of Python's or the system's stock errors, and the candidate is about something else.
    is_only_formula: bool,
}

impl<'a> TermWeights<'a> {
    pub(crate) fn new(searcher: &'a Searcher, field: Field) -> Self {
        TermWeights { searcher, field, rarities: HashMap::new() }
    }

    pub(crate) fn weigh(&mut self, text: &str) -> Wording {
        let mut wording = Wording {
            terms: Vec::new(),
            sequence: Vec::new(),
            opening: Vec::new(),
            is_stock: stock::is_stock_error(text),
        };
        let (words, opening) = prominent_words(text);
        for (word, prominence) in words {
            let mut whole = None;
            split::each_term(word, |term, share| {
                whole.get_or_insert(wording.add(term, share * prominence));
            });
            wording.sequence.extend(whole);
        }
        for (term, weight) in &mut wording.terms {
            *weight *= self.rarity(term);
        }
        wording.opening =
            wording.sequence.iter().take(opening).map(|&place| wording.terms[place].1).collect();
        wording
    }

    /// Finds documents by up to `count` of the weightiest terms of `wording`. A query's time goes to the
    /// commonest of its terms, which say the least.
    pub(crate) fn query(&self, wording: &Wording, field: Field, count: usize) -> BooleanQuery {
        let is_known = |term: &Term| self.searcher.doc_freq(term).is_ok_and(|count| count > 0);
        let mut terms: Vec<_> = wording.terms().collect();
        terms.sort_by(|a, b| b.1.total_cmp(&a.1));
        let least = terms.first().map_or(0.0, |(_, weight)| weight / 8.0);
        let clauses = terms
            .into_iter()
            .take_while(|(_, weight)| *weight >= least)
            .map(|(text, weight)| (Term::from_field_text(field, text), weight))
            .filter(|(term, _)| is_known(term))
            .take(count)
            .map(|(term, weight)| {
                let query = Box::new(TermQuery::new(term, IndexRecordOption::WithFreqs));
                (Occur::Should, Box::new(BoostQuery::new(query, weight.sqrt())) as Box<dyn Query>)
            });
        BooleanQuery::new(clauses.collect())
    }

    /// Inverse document frequency on a scale that does not move with the size of the index.
    fn rarity(&mut self, term: &str) -> f32 {
        if let Some(&rarity) = self.rarities.get(term) {
            return rarity;
        }
        let frequency = self.searcher.doc_freq(&Term::from_field_text(self.field, term)).unwrap_or(0);
        // The padding keeps a word from looking common because one of a dozen documents has it.
        let share = frequency as f32 / (self.searcher.num_docs() as f32 + 300.0);
        let (rarest, least) = (0.001_f32, 0.08);
        let rarity =
            if stock::is_filler(term) { least } else { (share.max(rarest).ln() / rarest.ln()).max(least) };
        self.rarities.insert(term.to_owned(), rarity);
        rarity
    }
}

impl Wording {
    pub(crate) fn terms(&self) -> impl Iterator<Item = (&str, f32)> {
        self.terms.iter().map(|(term, weight)| (term.as_str(), *weight))
    }

    pub(crate) fn weight(&self) -> f32 {
        self.terms().map(|(_, weight)| weight).sum::<f32>().max(f32::EPSILON)
    }

    /// The weight of the weightiest term that `other` lacks.
    pub(crate) fn largest_miss(&self, other: &Wording) -> f32 {
        let missing = self.terms().filter(|(term, _)| other.terms().all(|(theirs, _)| theirs != *term));
        missing.fold(0.0, |largest, (_, weight)| weight.max(largest))
    }

    pub(crate) fn likeness(&self, candidate: &Wording) -> Likeness {
        let (mut ours, mut theirs) = (0.0, 0.0);
        for (term, weight) in self.terms() {
            if let Some((_, other)) = candidate.terms().find(|(other, _)| *other == term) {
                ours += weight;
                theirs += other;
            }
        }
        let (of_query, of_candidate) = (ours / self.weight(), theirs / candidate.weight());
        Likeness {
            of_query,
            of_candidate,
            quoted: self.share_quoted_by(candidate),
            shared: ours,
            largest_miss: self.largest_miss(candidate) / self.weight(),
            is_only_formula: self.is_stock && !self.shares_subject_with(candidate),
        }
    }

    /// Whether `other` has a good part of what is left of this text without its stock wording.
    fn shares_subject_with(&self, other: &Wording) -> bool {
        let (mut subject, mut shared) = (0.0, 0.0);
        for (term, weight) in self.terms().filter(|(term, _)| !stock::is_stock_term(term)) {
            subject += weight;
            if other.terms().any(|(theirs, _)| theirs == term) {
                shared += weight;
            }
        }
        shared > 0.3 && shared >= 0.4 * subject
    }

    /// The weightiest run of opening words that `other` has in the same order, as a share of them all.
    fn share_quoted_by(&self, other: &Wording) -> f32 {
        // The weight of the common run that ends at each of the other's words.
        let mut runs = vec![0.0; other.sequence.len() + 1];
        let mut best = 0.0_f32;
        for (&ours, weight) in self.sequence.iter().zip(&self.opening) {
            for (at, &theirs) in other.sequence.iter().enumerate().rev() {
                runs[at + 1] =
                    if self.terms[ours].0 == other.terms[theirs].0 { runs[at] + weight } else { 0.0 };
                best = best.max(runs[at + 1]);
            }
        }
        // Two or three common words in a row are no quotation.
        best / self.opening.iter().sum::<f32>().max(2.0)
    }

    fn add(&mut self, term: &str, weight: f32) -> usize {
        let place = self.terms.iter().position(|(seen, _)| seen == term).unwrap_or_else(|| {
            self.terms.push((term.to_owned(), 0.0));
            self.terms.len() - 1
        });
        self.terms[place].1 = self.terms[place].1.max(weight);
        place
    }
}

impl Likeness {
    /// All of it in one figure, from 0 to 1. Lacking the query's words costs more than adding others.
    pub(crate) fn score(self) -> f32 {
        let overlap = self.of_query.powf(0.65) * self.of_candidate.powf(0.35);
        overlap + (1.0 - overlap) * 0.4 * self.quoted.powi(2)
    }

    /// Whether the score reaches `bar` on real evidence, and not on a few common words.
    pub(crate) fn reaches(self, bar: f32) -> bool {
        let enough_shared = if self.score() >= 0.9 { 0.5 } else { 1.6 };
        self.score() >= bar && self.shared >= enough_shared && self.has_the_subject()
    }

    /// False if the one word is missing that the query is about, as between two "No module named" errors.
    pub(crate) fn has_the_subject(self) -> bool {
        self.largest_miss < 0.35 && !self.is_only_formula
    }
}

/// The first words of `text` and how many of them make its first sentence. Each has a weight, which
/// falls with every sentence and in a long one.
fn prominent_words(text: &str) -> (Vec<(&str, f32)>, usize) {
    let mut found = Vec::new();
    let mut opening = None;
    let mut prominence = 1.0;
    for sentence in text.lines().flat_map(|line| line.split(". ")) {
        let before = found.len();
        let weighed =
            sentence.split_whitespace().flat_map(|chunk| words(chunk).map(move |word| (word, chunk)));
        for (word, chunk) in weighed.take(WORDS_COMPARED - before) {
            found.push((word, prominence * emphasis(word, chunk)));
            if found.len() > 16 {
                prominence *= 0.93;
            }
        }
        if found.len() == WORDS_COMPARED {
            break;
        } else if found.len() > before && found.len() >= 4 {
            opening.get_or_insert(found.len());
            prominence *= 0.45;
        }
    }
    let opening = opening.unwrap_or(found.len());
    (found, opening)
}

/// How much a word counts for, given the run of non-blank characters that it stands in.
fn emphasis(word: &str, chunk: &str) -> f32 {
    let is_quote = |c: char| "'\"‘’“”".contains(c);
    if ["Error:", "Exception:", "Warning:"].iter().any(|ending| chunk.ends_with(ending)) {
        // People leave out the class and its module, and PyTorch renames them.
        if chunk.trim_end_matches(':').ends_with(word) { 0.4 } else { 0.1 }
    } else if word.contains('_') && !word.contains(char::is_lowercase) {
        // Status codes that differ in one part are different errors.
        1.8
    } else if chunk.starts_with(is_quote) && chunk.trim_end_matches([',', '.', ':']).ends_with(is_quote) {
        // The missing module or attribute is the subject; the words around it are a formula.
        1.5
    } else {
        1.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::terms::field_options;

    /// An empty index is the hard case: every word looks rare.
    #[track_caller]
    fn check(message: &str, candidate: &str, expect: bool) {
        let mut schema = tantivy::schema::Schema::builder();
        let field = schema.add_text_field("terms", field_options());
        let searcher = tantivy::Index::create_in_ram(schema.build()).reader().unwrap().searcher();
        let mut weights = TermWeights::new(&searcher, field);
        let likeness = weights.weigh(message).likeness(&weights.weigh(candidate));
        assert_eq!(likeness.reaches(0.63), expect, "{message}: {likeness:?}");
    }

    #[test]
    fn stock_wording_alone_is_no_match() {
        for (formula, ours, theirs) in [
            (
                "FileNotFoundError: [Errno 2] No such file or directory: '$'",
                "data/shard_01.pt",
                "/usr/bin/nvcc",
            ),
            ("PermissionError: [Errno 13] Permission denied: '$'", "/runs/a", "/runs/b"),
            ("ModuleNotFoundError: No module named '$'", "yaml", "triton"),
            ("ImportError: cannot import name '$' from '$s' (/a/b.py)", "load", "amp"),
            (
                "ImportError: $.so.1: cannot open shared object file: No such file or directory",
                "libGL",
                "libnccl",
            ),
            ("AttributeError: 'NoneType' object has no attribute '$'", "split", "data"),
            ("AttributeError: 'list' object has no attribute '$'", "items", "cuda"),
            ("TypeError: __init__() got an unexpected keyword argument '$'", "depth", "verbose"),
            ("TypeError: __init__() missing 1 required positional argument: '$'", "root", "params"),
            ("TypeError: '$' object is not callable", "NoneType", "NoneType"),
            ("TypeError: unsupported operand type(s) for +: 'int' and '$'", "str", "Tensor"),
            ("ValueError: too many values to unpack (expected $)", "2", "3"),
            ("IndexError: $ index out of range", "list", "tuple"),
            ("NameError: name '$' is not defined", "args", "device"),
            ("KeyError: '$'", "label", "exp_avg"),
        ] {
            check(&formula.replace('$', ours), &formula.replace('$', theirs), false);
        }
    }

    #[test]
    fn stock_wording_about_the_same_thing_is_a_match() {
        check("ModuleNotFoundError: No module named 'triton'", "No module named triton", true);
        let attribute = |name| format!("AttributeError: 'DataParallel' object has no attribute '{name}'");
        check(&attribute("encode"), &attribute("save"), true);
    }

    #[test]
    fn advice_after_the_first_sentence_counts_for_little() {
        let message =
            "RuntimeError: warp lattice refused to fold. Consider a smaller lattice, or report this";
        check(message, "Warp lattice refused to fold?", true);
        check(message, "Consider a smaller lattice, or report this", false);
    }
}
