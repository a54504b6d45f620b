//! Regular expressions that are compiled on first use, and quickly, so that start-up pays for none.

use regex::Regex;

/// A `&'static Regex` for a literal pattern; see [`compile`].
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::base::pattern::compile($source).expect("a valid pattern"));
        &*COMPILED
    }};
}
pub(crate) use pattern;

/// Compiles `source` with `\w`, `\d`, `\s` and `\b` limited to ASCII. Their Unicode forms take about a
/// millisecond each to compile, and `\b` would turn the fast engine off on any line with a progress bar.
pub(crate) fn compile(source: &str) -> Result<Regex, regex::Error> {
    Regex::new(&with_ascii_classes(source)).or_else(|_| Regex::new(source))
}

fn with_ascii_classes(source: &str) -> String {
    let mut rewritten = String::with_capacity(source.len() * 2);
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            rewritten.push(character);
            continue;
        }
        match characters.next() {
            Some('w') => rewritten.push_str("[[:word:]]"),
            Some('W') => rewritten.push_str("[[:^word:]]"),
            Some('d') => rewritten.push_str("[0-9]"),
            Some('D') => rewritten.push_str("[^0-9]"),
            Some('s') => rewritten.push_str("[[:space:]]"),
            Some('S') => rewritten.push_str("[[:^space:]]"),
            Some('b') => rewritten.push_str(r"(?-u:\b)"),
            escaped => rewritten.extend(std::iter::once('\\').chain(escaped)),
        }
    }
    rewritten
}

#[cfg(test)]
mod tests {
    #[test]
    fn classes_are_ascii_inside_and_outside_brackets() {
        let found = pattern!(r"\b[\w.]+\\d\d\S").find("é torch.nn\\d7é").unwrap();
        assert_eq!(found.as_str(), "torch.nn\\d7é");
    }
}
