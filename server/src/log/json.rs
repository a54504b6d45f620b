//! Finds what a program printed inside a record of a JSON-lines log.

use serde_json::{Map, Value};

use crate::base::pattern::pattern;

const MESSAGE_KEYS: [&str; 9] =
    ["log", "message", "msg", "text", "textpayload", "event", "line", "data", "body"];
const ERROR_KEYS: [&str; 7] = ["error", "err", "exception", "exc_info", "exc_text", "traceback", "stack"];

/// The lines inside `text`, each with the prefix that the record has; `None` if it is no record.
pub(super) fn printed_lines(text: &str) -> Option<Vec<String>> {
    let record = text.trim_end().trim_end_matches(',');
    if !record.ends_with('}') {
        return None;
    }
    let (prefix, record) = record.split_at(record.find('{')?);
    // JSON after an exception's name is part of its message.
    if super::landmark::find(prefix).is_some() {
        return None;
    }
    let record: Map<String, Value> =
        serde_json::from_str(record).ok().filter(|record: &Map<_, _>| !record.is_empty())?;
    let rank = record.get("rank").and_then(Value::as_u64).map(|rank| format!("[rank{rank}]: "));
    let prefix = format!("{prefix}{}", rank.unwrap_or_default());

    let mut fields = Vec::new();
    collect_strings(&record, &mut fields);
    // What a model was asked and answered can quote any error.
    fields.retain(|(key, _)| {
        !pattern!(r"(?i)prompt|completion|response|question|answer|generat|sample|input").is_match(key)
    });
    let has_key = |key: &str, keys: &[&str]| keys.iter().any(|known| key.eq_ignore_ascii_case(known));
    let mut printed: Vec<_> = fields.iter().filter(|(key, _)| has_key(key, &MESSAGE_KEYS)).collect();
    printed.extend(fields.iter().filter(|(key, text)| {
        !has_key(key, &MESSAGE_KEYS) && (has_key(key, &ERROR_KEYS) || text.contains('\n'))
    }));
    if printed.is_empty() {
        let words = fields.iter().filter(|(_, text)| !pattern!(r"^[\d\s:.,TZ+/-]+$").is_match(text));
        printed.extend(words.max_by_key(|(_, text)| (text.contains(' '), text.len())));
    }

    let lines = printed.into_iter().flat_map(|(_, text)| {
        let text = text.strip_suffix('\n').unwrap_or(text);
        text.split('\n').flat_map(|line| line.trim_matches('\r').split('\r'))
    });
    // A container's log can hold a program's own JSON records.
    let unwrapped = lines.flat_map(|line| printed_lines(line).unwrap_or_else(|| vec![line.to_owned()]));
    Some(unwrapped.map(|line| format!("{prefix}{line}")).collect())
}

fn collect_strings<'a>(record: &'a Map<String, Value>, fields: &mut Vec<(&'a str, &'a str)>) {
    for (key, value) in record {
        match value {
            Value::String(text) => fields.push((key, text)),
            Value::Array(items) => {
                fields.extend(items.iter().filter_map(|item| Some((&**key, item.as_str()?))))
            }
            Value::Object(inner) => collect_strings(inner, fields),
            _ => {}
        }
    }
}
