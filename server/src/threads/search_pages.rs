//! Where to search the web for an error that nothing stored covers. These are links; nothing is sent.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Address;
use crate::base::terms;

/// These searches want every word to match, so a long query finds nothing.
const MOST_WORDS: usize = 12;
/// With fewer, the next sentence is taken too.
const ENOUGH_WORDS: usize = 5;

pub(crate) fn forum_search(message: &str) -> String {
    format!("{}/search?q={}", Address::pytorch(), query(message))
}

/// The repository on GitHub, as `owner/name`, that takes the bug reports of the package with this import name.
pub(crate) fn tracker_of(package: &str) -> Option<&'static str> {
    static TRACKERS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../corpus/trackers.toml")).expect("a test reads this file")
    });
    TRACKERS.get(package).map(String::as_str)
}

/// Closed issues are searched too, since those have the answers.
pub(crate) fn tracker_search(repository: &str, message: &str) -> String {
    format!("https://github.com/{repository}/issues?q={}", query(message))
}

/// Without the paths and numbers that only this log has.
fn query(message: &str) -> String {
    let first_line = message.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let mut words = Vec::new();
    for sentence in first_line.split(". ") {
        if words.len() < ENOUGH_WORDS {
            words.extend(terms::words(sentence).take(MOST_WORDS - words.len()));
        }
    }
    let query: String = url::form_urlencoded::byte_serialize(words.join(" ").as_bytes()).collect();
    query.replace('+', "%20")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_has_no_paths_or_numbers() {
        let message = "OSError: cannot map 4096 bytes of /home/ana/a.bin here. Try again\nframe #0";
        let query = "q=OSError%20cannot%20map%20bytes%20of%20here";
        assert_eq!(forum_search(message), format!("https://discuss.pytorch.org/search?{query}"));
        let tracker = tracker_of("peft").unwrap();
        assert_eq!(
            tracker_search(tracker, message),
            format!("https://github.com/huggingface/peft/issues?{query}")
        );
    }
}
