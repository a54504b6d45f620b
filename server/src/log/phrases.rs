//! Looks for any of a thousand long phrases at several gigabytes a second.
//!
//! An automaton reads every byte, which is five times too slow here. A stretch of 15 bytes always covers
//! one of the 8-byte words that start at multiples of 8, so this reads only those words and looks each up
//! in a table. It finds a phrase's first or last 15 bytes, so a phrase broken by a wrap is found too.

const WORD: usize = 8;
const WINDOW: usize = 2 * WORD - 1;
const FILTER_BITS: u32 = 21;
const BUCKET_BITS: u32 = 15;

pub(crate) struct Phrases {
    /// One bit for the hash of each word of each window.
    filter: Box<[u32; 1 << (FILTER_BITS - 5)]>,
    /// For each shorter hash, the last word that has it.
    buckets: Vec<Option<u32>>,
    words: Vec<Word>,
}

struct Word {
    window: [u8; WINDOW],
    offset_in_window: u8,
    previous_in_bucket: Option<u32>,
}

impl Phrases {
    /// Phrases shorter than 15 bytes are left out.
    pub(crate) fn new<'a>(phrases: impl IntoIterator<Item = &'a str>) -> Self {
        let all = phrases.into_iter().chain(super::keywords::LONG_KEYWORDS).map(str::as_bytes);
        let mut windows: Vec<[u8; WINDOW]> = all
            .flat_map(|text| [text.first_chunk(), text.get(WINDOW..).and_then(<[u8]>::last_chunk)])
            .flatten()
            .copied()
            .collect();
        windows.sort_unstable();
        windows.dedup();
        let mut filter = Box::new([0; _]);
        let (mut buckets, mut words) = (vec![None; 1 << BUCKET_BITS], Vec::new());
        for window in windows {
            for (offset_in_window, word) in (0..).zip(window.array_windows()) {
                let bit = hash(word, FILTER_BITS);
                filter[bit / 32] |= 1 << (bit % 32);
                let previous_in_bucket = buckets[hash(word, BUCKET_BITS)].replace(words.len() as u32);
                words.push(Word { window, offset_in_window, previous_in_bucket });
            }
        }
        Self { filter, buckets, words }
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
        let word_at = |index: Option<u32>| self.words.get(index? as usize);
        let last = word_at(self.buckets[hash(word, BUCKET_BITS)]);
        std::iter::successors(last, |word| word_at(word.previous_in_bucket)).any(|word| {
            let start = at.checked_sub(word.offset_in_window.into());
            start.is_some_and(|start| text[start..].first_chunk() == Some(&word.window))
        })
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
