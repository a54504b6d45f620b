//! Looks for any of a thousand long phrases at several gigabytes a second.
//!
//! An automaton reads every byte, which is five times too slow here. A stretch of 15 bytes always covers
//! one of the 8-byte words that start at multiples of 8, so this reads only those words and looks each up
//! in a table. It finds a phrase's first or last 15 bytes, so a phrase broken by a wrap is found too.

const WORD: usize = 8;
const WINDOW: usize = 2 * WORD - 1;
const FILTER_BITS: u32 = 21;
const BUCKET_BITS: u32 = 15;
/// A window holds a word at each of its first bytes.
const WORDS_IN_WINDOW: usize = WINDOW - WORD + 1;
const NO_WORD: u32 = u32::MAX;

pub(crate) struct Phrases {
    /// One bit for the hash of each word of each window.
    filter: Box<[u32; 1 << (FILTER_BITS - 5)]>,
    windows: Vec<[u8; WINDOW]>,
    /// For each shorter hash, the last word that has it. Words are numbered through all the windows.
    buckets: Vec<u32>,
    previous_in_bucket: Vec<u32>,
}

impl Phrases {
    /// Phrases shorter than 15 bytes are left out.
    pub(crate) fn new<'a>(phrases: impl IntoIterator<Item = &'a str>) -> Self {
        let all = phrases.into_iter().chain(super::keywords::LONG_KEYWORDS).map(str::as_bytes);
        let windows: Vec<[u8; WINDOW]> = all
            .flat_map(|text| [text.first_chunk(), text.get(WINDOW..).and_then(<[u8]>::last_chunk)])
            .flatten()
            .copied()
            .collect();
        let mut filter = Box::new([0; _]);
        let mut buckets = vec![NO_WORD; 1 << BUCKET_BITS];
        let mut previous_in_bucket = Vec::with_capacity(windows.len() * WORDS_IN_WINDOW);
        for word in windows.iter().flat_map(|window| window.array_windows()) {
            let bit = hash(word, FILTER_BITS);
            filter[bit / 32] |= 1 << (bit % 32);
            let number = previous_in_bucket.len() as u32;
            previous_in_bucket.push(std::mem::replace(&mut buckets[hash(word, BUCKET_BITS)], number));
        }
        Self { filter, windows, buckets, previous_in_bucket }
    }

    /// An offset inside the first stretch of `text` that begins or ends a phrase.
    pub(super) fn find(&self, text: &[u8]) -> Option<usize> {
        let (words, _) = text.as_chunks::<WORD>();
        let filter = &*self.filter;
        let may_be_known = |word: &[u8; WORD]| {
            let bit = hash(word, FILTER_BITS);
            filter[bit / 32] >> (bit % 32) & 1 != 0
        };
        let mut from = 0;
        loop {
            let index = from + words[from..].iter().position(may_be_known)?;
            if self.has_window_at(text, index * WORD, &words[index]) {
                return Some(index * WORD);
            }
            from = index + 1;
        }
    }

    fn has_window_at(&self, text: &[u8], at: usize, word: &[u8; WORD]) -> bool {
        let mut number = self.buckets[hash(word, BUCKET_BITS)];
        while number != NO_WORD {
            let window = &self.windows[number as usize / WORDS_IN_WINDOW];
            let start = at.checked_sub(number as usize % WORDS_IN_WINDOW);
            if start.is_some_and(|start| text[start..].first_chunk() == Some(window)) {
                return true;
            }
            number = self.previous_in_bucket[number as usize];
        }
        false
    }
}

fn hash(word: &[u8; WORD], bits: u32) -> usize {
    (u64::from_le_bytes(*word).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize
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
}
