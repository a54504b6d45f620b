//! Finds cards by plain words.
//!
//! People's words are scattered over a card, so a card first has to hold enough of them anywhere. Then it
//! ranks higher if its title, one symptom or one example says much the same.

use std::sync::{Arc, OnceLock};

use tantivy::schema::{Field, IndexRecordOption, Schema};
use tantivy::{DocSet, Searcher, TERMINATED, Term, doc};

use super::similar::message_of;
use super::{Card, Deck, memory_index};
use crate::base::pattern::pattern;
use crate::base::terms::{self, TermWeights, Wording};

/// What a word counts for if only an example has it, or only the advice. In a title or symptom it counts for 1.
const IN_AN_EXAMPLE: f32 = 0.85;
const IN_THE_ADVICE: f32 = 0.5;
const CANDIDATES: usize = 24;
/// The score, out of 1, from which a card is found. `docs/corpus.md` has its effect.
const FOUND_BY_WORDS: f32 = 0.35;
/// An error has its own words, so a card that lacks many of them is about another.
const FOUND_BY_ERROR: f32 = 0.55;
/// Beside a card that scores much higher, a card is noise.
const SHARE_OF_BEST: f32 = 0.6;
const CARDS_FOUND: usize = 5;

/// One document for each card, in the deck's order.
pub(crate) struct WordIndex {
    searcher: Searcher,
    /// Each with what a word counts for there.
    fields: [(Field, f32); 3],
    everything: Field,
    /// For each card, its names and examples, weighed when it is first a candidate.
    phrases: Vec<OnceLock<Vec<Wording>>>,
}

impl Deck {
    /// Best first. Empty if no card is about it.
    pub(crate) fn search(&self, query: &str) -> Vec<&Arc<Card>> {
        let index = self.words.get_or_init(|| WordIndex::new(self.cards()).expect("an index fits in memory"));
        let (text, least) = if terms::is_an_error(query) {
            (query.to_owned(), FOUND_BY_ERROR)
        } else {
            (terms::without_chatter(query), FOUND_BY_WORDS)
        };
        let scores = index.scores(self.cards(), &text).expect("an index in memory can be read");
        let best = scores.first().map_or(0.0, |&(_, score)| score);
        let found = scores.into_iter().filter(|&(_, score)| score >= least && score >= SHARE_OF_BEST * best);
        found.map(|(card, _)| &self.cards()[card]).take(CARDS_FOUND).collect()
    }
}

impl WordIndex {
    fn new(cards: &[Arc<Card>]) -> tantivy::Result<Self> {
        let mut schema = Schema::builder();
        let [names, examples, everything] = ["names", "examples", "everything"]
            .map(|name| schema.add_text_field(name, terms::field_options()));
        let documents = cards.iter().map(|card| {
            let name_terms = terms::indexed(&names_of(card).join(" "));
            let example_terms = terms::indexed(&examples_of(card).join(" "));
            let advice = pattern!(r"(?s)\{[{%#].*?[}%#]\}").replace_all(&card.body, " ");
            let all_terms = format!("{name_terms}{example_terms}{}", terms::indexed(&advice));
            doc!(names => name_terms, examples => example_terms, everything => all_terms)
        });
        Ok(WordIndex {
            searcher: memory_index::searcher(schema.build(), documents)?,
            fields: [(names, 1.0), (examples, IN_AN_EXAMPLE), (everything, IN_THE_ADVICE)],
            everything,
            phrases: cards.iter().map(|_| OnceLock::new()).collect(),
        })
    }

    /// The likeliest cards by their places in `cards`, each with its score, best first.
    fn scores(&self, cards: &[Arc<Card>], text: &str) -> tantivy::Result<Vec<(usize, f32)>> {
        let mut weights = TermWeights::new(&self.searcher, self.everything);
        let wording = weights.weigh(text);
        let mut scores: Vec<(usize, f32)> =
            self.shares(&wording, cards.len())?.into_iter().enumerate().collect();
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        scores.truncate(CANDIDATES);
        for (card, score) in &mut scores {
            let phrases = self.phrases[*card].get_or_init(|| {
                let phrases = [names_of(&cards[*card]), examples_of(&cards[*card])].concat();
                phrases.iter().map(|phrase| weights.weigh(phrase)).collect()
            });
            let likenesses = phrases.iter().map(|phrase| wording.likeness(phrase).score());
            *score = f32::midpoint(*score, likenesses.fold(0.0, f32::max));
        }
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(scores)
    }

    /// For each card, the share of `wording` that it has anywhere.
    fn shares(&self, wording: &Wording, card_count: usize) -> tantivy::Result<Vec<f32>> {
        let segment = self.searcher.segment_reader(0);
        let mut shares = vec![0.0; card_count];
        for (text, weight) in wording.terms() {
            let mut worth = vec![0.0_f32; card_count];
            for (field, worth_here) in self.fields {
                let term = Term::from_field_text(field, text);
                let postings =
                    segment.inverted_index(field)?.read_postings(&term, IndexRecordOption::Basic)?;
                let Some(mut postings) = postings else { continue };
                while postings.doc() != TERMINATED {
                    let card = postings.doc() as usize;
                    worth[card] = worth[card].max(worth_here);
                    postings.advance();
                }
            }
            for (share, worth) in shares.iter_mut().zip(worth) {
                *share += worth * weight / wording.weight();
            }
        }
        Ok(shares)
    }
}

/// What the problem is called.
fn names_of(card: &Card) -> Vec<String> {
    let mut names = card.symptoms.clone();
    names.push(format!("{} {}", card.title, card.id));
    names
}

fn examples_of(card: &Card) -> Vec<String> {
    card.examples.iter().map(|example| message_of(example)).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use super::*;

    static DECK: LazyLock<Deck> = LazyLock::new(|| Deck::new(Vec::new()));

    fn found(query: &str) -> Vec<&'static str> {
        DECK.search(query).iter().map(|card| card.id.as_str()).collect()
    }

    #[test]
    fn plain_words_find_their_card() {
        for (words, card) in [
            ("ddp hangs", "collective-timeout"),
            ("why does my GPU memory grow every epoch?", "loss-kept-with-graph"),
            ("could anyone please explain this weird segfault?", "segmentation-fault"),
            ("loading a model that was trained with DataParallel", "state-dict-module-prefix"),
        ] {
            let found = found(words);
            assert!(found.iter().take(3).any(|&id| id == card), "{words}: {found:?}");
        }
    }

    #[test]
    fn other_subjects_find_none() {
        for query in [
            "quantum basket weaving",
            "django migration fails",
            "",
            "RuntimeError: warp lattice refused to fold along the seam",
        ] {
            assert_eq!(found(query), [""; 0], "{query}");
        }
    }
}
