//! A word to its terms: splits identifiers and stems their parts.

use std::cell::RefCell;
use std::collections::HashMap;

use tantivy::tokenizer::{Language, RawTokenizer, Stemmer, TextAnalyzer};

use super::is_quantity;

/// Common words come early, so the first ones are kept.
const MAX_REMEMBERED_STEMS: usize = 10_000;

thread_local! {
    static STEMS: RefCell<Stems> = RefCell::new(Stems::new());
}

/// Stemming is slow, and texts use the same few thousand words again and again.
struct Stems {
    stemmer: TextAnalyzer,
    remembered: HashMap<Box<str>, Box<str>>,
}

/// Emits each term of `word` with its share of the word. `DataLoader` gives `dataload`, `data` and
/// `loader`, so that it meets both "dataloader" and "data loader".
pub(super) fn each_term(word: &str, mut emit: impl FnMut(&str, f32)) {
    let mut emit_stem = |text: &str, share: f32| {
        STEMS.with_borrow_mut(|stems| stems.with_stem(text, |stem| emit(stem, share)));
    };
    if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return emit_stem(word, 1.0);
    }
    let parts = identifier_parts(word);
    let whole = word.replace('_', "").to_lowercase();
    if parts == [word] || word.starts_with(|c: char| c.is_ascii_digit()) {
        return emit_stem(&whole, 1.0);
    }
    emit_stem(&whole, 0.6);
    for part in parts.iter().filter(|part| !is_quantity(part)) {
        emit_stem(&part.to_lowercase(), 0.8 / parts.len().max(2) as f32);
    }
}

impl Stems {
    fn new() -> Self {
        let stemmer = TextAnalyzer::builder(RawTokenizer::default()).filter(Stemmer::new(Language::English));
        Self { stemmer: stemmer.build(), remembered: HashMap::new() }
    }

    fn with_stem(&mut self, word: &str, take: impl FnOnce(&str)) {
        if let Some(stem) = self.remembered.get(word) {
            return take(stem);
        }
        let mut tokens = self.stemmer.token_stream(word);
        let Some(stem) = tokens.next() else { return };
        if self.remembered.len() < MAX_REMEMBERED_STEMS {
            self.remembered.insert(word.into(), stem.text.as_str().into());
        }
        take(&stem.text);
    }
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
