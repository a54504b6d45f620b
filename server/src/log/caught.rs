//! Reads what a program says about an error that it caught.

use crate::base::pattern::pattern;

/// Whether text that goes with an error says that the program caught it and went on.
pub(super) fn says_so(text: &str) -> bool {
    let names_an_error = || {
        pattern!(
            r"[Ee]rror|ERROR|[Ee]xception|[Ff]ail|OOM|[Oo]ut of memory|[Cc]aught|[Cc]ould not|[Uu]nable to"
        )
        .is_match(text)
    };
    let goes_on =
        || pattern!(r"\[(?:skip|SKIP)|[Ss]kipping|[Ii]gnoring|[Cc]ontinuing|[Ff]alling back").is_match(text);
    !text.is_empty()
        && (is_pythons_own_remark(text) || names_an_error() && (announces_a_retry(text) || goes_on()))
}

/// Python prints these above an exception in a destructor or a logging call, and goes on.
pub(super) fn is_pythons_own_remark(text: &str) -> bool {
    text.contains("Exception ignored") || text.contains("--- Logging error ---")
}

pub(super) fn announces_a_retry(text: &str) -> bool {
    pattern!(concat!(
        r"[Rr]etrying|[Ww]ill retry|[Rr]etry \d|[Tt]rying again|(?:[Rr]educing|[Hh]alving) (?:the )?batch",
        r"|[Ss]kipping (?:this |the )?(?:batch|sample|step)|trying batch size",
    ))
    .is_match(text)
}

pub(super) fn gives_up(text: &str) -> bool {
    pattern!(r"[Gg]iving up|[Aa]borting|[Ee]xiting|[Mm]ax(?:imum)? (?:retries|attempts)").is_match(text)
}
