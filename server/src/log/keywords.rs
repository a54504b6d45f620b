//! The short texts by which lines of note are found among millions.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Every landmark holds one of these. The search is twice as fast with at most 32 of them, each at least
/// four bytes long.
pub(super) static KEYWORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    #[rustfmt::skip]
    let keywords = [
        "rror", "RROR", "xception", "Traceback", "arning:", "arning\x1b", "WARN", "\", line ", "ssertion",
        "Killed", " killed ", "atal", "FATAL", "Abort", "Terminated", "alloc()", "free()", "zsh: ", "what():",
        "exitcode", "exit code", "NVRM", "Interrupt", "--> ", "❱ ", "python", "torchrun", "deepspeed ", ".exc.",
        "GPUassert",
    ];
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).build(keywords).expect("a small automaton")
});

/// Further signs, long enough to be found with the vocabulary's phrases at no extra cost.
pub(super) const LONG_KEYWORDS: [&str; 6] = [
    "Segmentation fault",
    "Illegal instruction",
    "terminate called",
    "=== FAILURES ===",
    "of the failed collective",
    super::probe::NOTE_MARKER,
];
