//! Help texts, test names, source code and a debugger's replies all quote errors that did not happen.

use crate::base::pattern::pattern;
use crate::cards::Match;
use crate::log::{Kind, Message};

pub(super) fn is_only_mentioned(message: &Message, matched: Option<&Match>) -> bool {
    let before = match (message.kind, matched) {
        (Kind::BareLine, Some(matched)) => format!("{}{}", message.lead, matched.before),
        (Kind::Exception, _) if message.frames.is_empty() => message.lead.clone(),
        _ => return false,
    };
    let is_a_debuggers_reply = message.kind == Kind::Exception && before.ends_with("*** ");
    let is_conditional = pattern!(concat!(
        r"\b(?:[Ii]f (?:you|it|this|the|an?|there)|[Ii]n case|[Tt]o (?:avoid|prevent)|[Ww]hen you|may|might|e\.g\.|such as)\b[^.:]*$",
        r"|^\s*(?:\d+\s+)?(?:raise|if|elif|except|assert|print|return|with|def|#)[ (]|\.py::\w+\[",
    ));
    is_a_debuggers_reply || is_conditional.is_match(&before) || opens_a_quotation(&before, &message.lead)
}

/// `before` is all that stands before the error on its line, and starts with `lead`.
fn opens_a_quotation(before: &str, lead: &str) -> bool {
    let Some(quote) = pattern!(r#"(?:^|[\s(\[=])["'`“][^"'`”]*$"#).find(before) else { return false };
    let reports_a_failure =
        pattern!(r"(?i:error|err|fail\w*|exception|assertion|message|reason|detail|died)\b")
            .is_match(&before[..quote.start()]);
    // Some libraries print their whole message in quotes. Source code would indent it.
    let is_whole_line = before.len() == 1 || (!lead.ends_with("  ") && before.len() == lead.len() + 1);
    // Lightning prints a warning's text right after its place.
    let follows_a_place = pattern!(r"\.py:\d+: .$").is_match(before);
    !reports_a_failure && !is_whole_line && !follows_a_place
}
