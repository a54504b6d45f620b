//! Finds the card for an error that no signature matches, if it rewords one of that card's examples.

use std::sync::Arc;

use tantivy::collector::TopDocs;
use tantivy::schema::{Field, Schema};
use tantivy::{Searcher, doc};

use super::signature::Signature;
use super::{Card, Deck, Role, memory_index};
use crate::base::pattern::pattern;
use crate::base::terms::{self, Likeness, TermWeights};
use crate::log;

const CANDIDATES: usize = 24;
const TERMS_QUERIED: usize = 12;
/// The score from which an error is taken for another wording of a card's. `docs/corpus.md` has its effect.
const GOOD_MATCH: f32 = 0.75;
/// A message that is nearly as like a second card shares a formula with both, and a subject with neither.
const CLEAR_LEAD: f32 = 0.15;
/// A rewording adds or drops words. Where a word of this weight stands for another, it is another error.
const SWAPPED_WORD: f32 = 0.55;

/// Every card's title and examples, in memory. A document's number is its place in `texts`.
pub(crate) struct SimilarityIndex {
    searcher: Searcher,
    field: Field,
    texts: Vec<Text>,
}

struct Text {
    card: usize,
    is_example: bool,
    words: String,
}

impl Deck {
    /// The card that most resembles the message, if the likeness is good.
    pub(crate) fn similar(&self, message: &str) -> Option<&Arc<Card>> {
        self.similarity_index().likeliest(self.cards(), message, |_| true)
    }

    fn similarity_index(&self) -> &SimilarityIndex {
        self.similarity.get_or_init(|| SimilarityIndex::new(self.cards()).expect("an index fits in memory"))
    }
}

impl SimilarityIndex {
    fn new(cards: &[Arc<Card>]) -> tantivy::Result<Self> {
        let mut texts = Vec::new();
        for (number, card) in cards.iter().enumerate() {
            let text = |is_example, words| Text { card: number, is_example, words };
            texts.push(text(false, format!("{} {}", card.title, card.id)));
            texts.extend(card.examples.iter().map(|example| text(true, message_of(example))));
        }
        let mut schema = Schema::builder();
        let field = schema.add_text_field("terms", terms::field_options());
        let documents = texts.iter().map(|text| doc!(field => terms::indexed(&text.words)));
        Ok(SimilarityIndex { searcher: memory_index::searcher(schema.build(), documents)?, field, texts })
    }

    /// Best first.
    fn alike(&self, query: &str) -> Vec<(&Text, Likeness)> {
        let mut weights = TermWeights::new(&self.searcher, self.field);
        let wording = weights.weigh(query);
        let best = TopDocs::with_limit(CANDIDATES).order_by_score();
        let found = self
            .searcher
            .search(&weights.query(&wording, self.field, TERMS_QUERIED), &best)
            .unwrap_or_default();
        let texts = found.into_iter().map(|(_, address)| &self.texts[address.doc_id as usize]);
        let mut alike: Vec<_> =
            texts.map(|text| (text, wording.likeness(&weights.weigh(&text.words)))).collect();
        alike.sort_by(|a, b| b.1.score().total_cmp(&a.1.score()));
        alike
    }

    /// Among the cards that `is_known`, the one whose example the message is another wording of.
    fn likeliest<'a>(
        &self,
        cards: &'a [Arc<Card>],
        message: &str,
        is_known: impl Fn(usize) -> bool,
    ) -> Option<&'a Arc<Card>> {
        let mut alike =
            self.alike(message).into_iter().filter(|(text, _)| text.is_example && is_known(text.card));
        let (example, likeness) = alike.next()?;
        let card = &cards[example.card];
        let rival = alike.find(|(text, _)| text.card != example.card).map_or(0.0, |(_, rival)| rival.score());
        let mut weights = TermWeights::new(&self.searcher, self.field);
        let (ours, theirs) = (weights.weigh(message), weights.weigh(&example.words));
        let is_as_like =
            |miss: &String| ours.likeness(&weights.weigh(&message_of(miss))).score() >= likeness.score();
        let is_good = likeness.reaches(GOOD_MATCH)
            && likeness.score() - rival >= CLEAR_LEAD
            && ours.largest_miss(&theirs).min(theirs.largest_miss(&ours)) < SWAPPED_WORD
            && status(message).zip(status(&example.words)).is_none_or(|(ours, theirs)| ours == theirs)
            && is_by_wording(card, &example.words)
            && !has_refused(card, message)
            && !card.near_misses.iter().any(is_as_like);
        is_good.then_some(card)
    }
}

/// Whether the example's words alone decide for the card, and not its traceback or a detail that
/// sets it apart from a more general card.
fn is_by_wording(card: &Card, example: &str) -> bool {
    let decides = |signature: &Signature| {
        signature.traceback.is_none()
            && signature.when.is_none()
            && !signature.generic
            && signature.pattern.is_match(example)
    };
    card.role != Role::Wrapper
        && card.when.is_none()
        && !card.last_resort
        && card.priority <= 0
        && card.signatures.iter().any(decides)
}

/// A signature that fits a message without a card had a condition that did not hold.
fn has_refused(card: &Card, message: &str) -> bool {
    card.signatures.iter().any(|signature| signature.pattern.is_match(message))
}

/// An exit code, signal or error number. Search terms leave numbers out, but these name the failure.
fn status(message: &str) -> Option<&str> {
    let found = pattern!(r"(?:code|[Ss]ignal|status|[Ee]rr(?:or|no)|failure|Received)[ :=(]*(-?\d+)")
        .captures(message)?;
    Some(found.get(1)?.as_str())
}

/// An example may be a whole traceback, and a finding's message is one line.
pub(super) fn message_of(example: &str) -> String {
    let from_reader = example.trim().contains('\n').then(|| log::error_messages(example).pop());
    from_reader.flatten().unwrap_or_else(|| example.to_owned())
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use super::*;

    static DECK: LazyLock<Deck> = LazyLock::new(|| {
        let card = |id: &str, signature: &str, example: &str| {
            let text = format!(
                "+++\ntitle = 'Folding {id}'\nsignatures = [{signature}]\nexamples = ['{example}']\n+++\nFix it.\n"
            );
            crate::cards::parse(id, &text).unwrap()
        };
        Deck::new(vec![
            card(
                "seam",
                r"'lattice \d+ refused to fold'",
                "RuntimeError: warp lattice 7 refused to fold along the seam",
            ),
            card("loom", "'loom jammed, code 9'", "RuntimeError: weaving loom jammed, code 9, shuttle lost"),
            card(
                "knot",
                "{ pattern = 'yarn tangled', traceback = 'spindle' }",
                "ValueError: spun yarn tangled badly",
            ),
        ])
    });

    #[track_caller]
    fn check(message: &str, expect: Option<&str>) {
        assert_eq!(DECK.similar(message).map(|card| card.id.as_str()), expect);
    }

    #[test]
    fn another_wording_gets_the_card() {
        check("torch.FoldError: the warp lattice refuses to fold along its seam", Some("seam"));
        check("RuntimeError: weaving loom has jammed, code 9, shuttle lost", Some("loom"));
    }

    #[test]
    fn another_error_gets_none() {
        check("RuntimeError: warp lattice refused to stretch along the seam", None);
        check("RuntimeError: weaving loom jammed, code 11, shuttle lost", None);
        check("ValueError: spun yarn is tangled badly", None);
        check("RuntimeError: lattice", None);
        check("", None);
    }

    /// With a card hidden, whichever card its examples are given is a wrong one.
    #[test]
    #[ignore = "a measurement, too slow without --release"]
    fn few_errors_without_a_card_are_given_one() {
        let deck = Deck::new(Vec::new());
        let index = deck.similarity_index();
        let examples: Vec<&Text> = index.texts.iter().filter(|text| text.is_example).collect();
        let is_given_one =
            |text: &&&Text| index.likeliest(deck.cards(), &text.words, |card| card != text.card).is_some();
        let wrong = examples.iter().filter(is_given_one).count();
        println!("{wrong} of {} examples of {} cards get another card", examples.len(), deck.cards().len());
        assert!(wrong * 100 <= examples.len() * 3);
    }
}
