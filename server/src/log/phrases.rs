//! Looks for any of a thousand long phrases at several gigabytes a second.
//!
//! An automaton reads every byte, which is five times too slow here. A stretch of 15 bytes always covers
//! one of the 8-byte words that start at multiples of 8, so this reads only those words and looks each up
//! in a table. It finds a phrase's first or last 15 bytes, so a phrase broken by a wrap is found too.

use rustc_hash::FxHashSet;

const WORD: usize = 8;
const WINDOW: usize = 2 * WORD - 1;
const FILTER_BITS: u32 = 21;
const PLACES_BITS: u32 = 16;

pub(crate) struct Phrases {
    /// One bit for the hash of each word of each window.
    filter: Box<[u32; 1 << (FILTER_BITS - 5)]>,
    /// For each second hash, one bit for each place in a window at which a word with that hash starts.
    places: Vec<u8>,
    windows: FxHashSet<[u8; WINDOW]>,
}

impl Phrases {
    /// Phrases shorter than 15 bytes are left out.
    pub(crate) fn new<'a>(phrases: impl IntoIterator<Item = &'a str>) -> Self {
        let all = phrases.into_iter().chain(super::keywords::LONG_KEYWORDS).map(str::as_bytes);
        let windows: FxHashSet<[u8; WINDOW]> = all
            .flat_map(|text| [text.first_chunk(), text.get(WINDOW..).and_then(<[u8]>::last_chunk)])
            .flatten()
            .copied()
            .collect();
        let mut filter = Box::new([0; _]);
        let mut places = vec![0; 1 << PLACES_BITS];
        for window in &windows {
            for (place, word) in window.array_windows().enumerate() {
                let bit = filter_hash(word);
                filter[bit / 32] |= 1 << (bit % 32);
                places[place_hash(word)] |= 1 << place;
            }
        }
        Self { filter, places, windows }
    }

    /// An offset inside the first stretch of `text` that begins or ends a phrase.
    pub(super) fn find(&self, text: &[u8]) -> Option<usize> {
        let (words, _) = text.as_chunks::<WORD>();
        let filter = &*self.filter;
        let may_be_known = |word: &[u8; WORD]| {
            let bit = filter_hash(word);
            filter[bit / 32] >> (bit % 32) & 1 != 0
        };
        let is_known = |(index, word): &(usize, &[u8; WORD])| {
            may_be_known(word) && self.has_window_at(text, index * WORD, word)
        };
        words.iter().enumerate().find(is_known).map(|(index, _)| index * WORD)
    }

    /// At most eight look-ups, however many phrases share the word.
    #[cold]
    fn has_window_at(&self, text: &[u8], at: usize, word: &[u8; WORD]) -> bool {
        let mut places = self.places[place_hash(word)];
        while places != 0 {
            let start = at.checked_sub(places.trailing_zeros() as usize);
            let window = start.and_then(|start| text[start..].first_chunk());
            if window.is_some_and(|window| self.windows.contains(window)) {
                return true;
            }
            // Clears the lowest bit.
            places &= places - 1;
        }
        false
    }
}

fn filter_hash(word: &[u8; WORD]) -> usize {
    (u64::from_le_bytes(*word).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS)) as usize
}

/// With another factor, so that a word that passed the filter by chance is likely to fail here.
fn place_hash(word: &[u8; WORD]) -> usize {
    (u64::from_le_bytes(*word).wrapping_mul(0xc2b2_ae3d_27d4_eb4f) >> (64 - PLACES_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_phrase_at_every_alignment_and_no_near_miss() {
        let phrases = Phrases::new(["fifteen letters", "short"]);
        for padding in 0..20 {
            let text = format!("{}fifteen letters", ".".repeat(padding));
            assert!(phrases.find(text.as_bytes()).is_some_and(|at| at >= padding));
            assert_eq!(phrases.find(text.replace("rs", "r short").as_bytes()), None);
        }
    }

    #[test]
    fn a_word_may_stand_at_different_places_in_different_phrases() {
        let texts = ["overflow in sum", "an overflow, too", "stack, overflow"];
        let phrases = Phrases::new(texts);
        for text in texts {
            for padding in 0..WORD {
                assert!(phrases.find(format!("{}{text}", ".".repeat(padding)).as_bytes()).is_some());
            }
        }
        assert_eq!(phrases.find(b"a heap overflow is near"), None);
    }
}
