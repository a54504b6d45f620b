//! A word to its terms: splits identifiers and stems their parts.

use std::cell::RefCell;
use std::collections::HashMap;

use tantivy::tokenizer::{Language, RawTokenizer, Stemmer, TextAnalyzer};

use super::is_quantity;

const MAX_REMEMBERED_WORDS: usize = 20_000;

/// Each with its share of the word.
type Terms = Box<[(Box<str>, f32)]>;

thread_local! {
    /// Stemming is slow, and texts use the same few thousand words again and again.
    static REMEMBERED: RefCell<HashMap<Box<str>, Terms>> = RefCell::default();
}

/// Emits each term of `word` with its share of the word. `DataLoader` gives `dataload`, `data` and
/// `loader`, so that it meets both "dataloader" and "data loader".
pub(super) fn each_term(word: &str, mut emit: impl FnMut(&str, f32)) {
    let mut emit_all = |terms: &Terms| terms.iter().for_each(|(term, share)| emit(term, *share));
    REMEMBERED.with_borrow_mut(|remembered| {
        if let Some(terms) = remembered.get(word) {
            return emit_all(terms);
        }
        if remembered.len() == MAX_REMEMBERED_WORDS {
            remembered.clear();
        }
        let terms = terms_of(word);
        emit_all(&terms);
        remembered.insert(word.into(), terms);
    });
}

fn terms_of(word: &str) -> Terms {
    let parts = identifier_parts(word);
    let whole = stem(&word.replace('_', "").to_lowercase());
    if parts == [word] || word.starts_with(|c: char| c.is_ascii_digit()) {
        return [(whole, 1.0)].into();
    }
    let share = 0.8 / parts.len().max(2) as f32;
    let mut terms = vec![(whole, 0.6)];
    for part in parts.iter().filter(|part| !is_quantity(part)) {
        terms.push((stem(&part.to_lowercase()), share));
    }
    terms.into()
}

fn stem(word: &str) -> Box<str> {
    let mut stemmer =
        TextAnalyzer::builder(RawTokenizer::default()).filter(Stemmer::new(Language::English)).build();
    let mut tokens = stemmer.token_stream(word);
    tokens.next().map_or(word, |token| &token.text).into()
}

/// Cuts at underscores, digits and changes of case: `BCEWithLogits_loss` is `BCE`, `With`, `Logits`, `loss`.
fn identifier_parts(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for piece in word.split(|c: char| c == '_' || c.is_ascii_digit()).filter(|piece| !piece.is_empty()) {
        let bytes = piece.as_bytes();
        let mut start = 0;
        for at in 1..bytes.len() {
            // Short runs stay whole, as in "GPUs", "NaN" and "ReLU".
            let opens_word = bytes[at..].iter().skip(1).take_while(|b| b.is_ascii_lowercase()).count() >= 2;
            let opens_acronym = bytes[at - 1].is_ascii_lowercase() && at - start >= 3;
            if bytes[at].is_ascii_uppercase() && (opens_word || opens_acronym) {
                parts.push(&piece[start..at]);
                start = at;
            }
        }
        parts.push(&piece[start..]);
    }
    parts
}
