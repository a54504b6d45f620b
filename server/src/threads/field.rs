//! Reads the fields of a thread's JSON. One of an unexpected type costs that field, not the thread.

use serde_json::Value;

use super::markup;

/// Discourse allows 255; the margin is for titles from other sources.
const LONGEST_TITLE: usize = 500;

/// A title as one line of plain text.
pub(super) fn clean_title(title: &str) -> String {
    markup::one_line(title).chars().take(LONGEST_TITLE).collect()
}

/// A date of the API in Unix seconds.
pub(super) fn seconds(date: &Value) -> Option<i64> {
    let text = date.as_str()?;
    let stamp = text.parse().or_else(|_| format!("{}T00:00Z", text.get(..10).unwrap_or(text)).parse());
    stamp.ok().map(jiff::Timestamp::as_second)
}

/// Data frames write integers as `12.0`, and some exporters as `"12"`.
pub(super) fn integer(value: &Value) -> Option<u32> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (f64::from(number as u32) == number).then_some(number as u32)
}

pub(super) fn text(value: &Value) -> Option<String> {
    value.as_str().map(markup::one_line).filter(|text| !text.is_empty())
}

pub(super) fn author(username: &Value) -> Option<String> {
    text(username).map(|name| name.chars().take(60).collect())
}
