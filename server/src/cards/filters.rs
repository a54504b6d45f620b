//! The arithmetic and the comparisons that a card's template can ask for.

use std::cmp::Ordering;

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Value};
use pep440_rs::Version;

use crate::base::markdown::clipped;
use crate::base::pattern::pattern;

const UNITS: [&str; 7] = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/// Linux's numbering, from 1.
const SIGNALS: [&str; 15] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE",
    "ALRM", "TERM",
];

/// MiniJinja cannot charge fuel for the work of a filter, so a filter reads only this much of a text.
const MAX_TEXT_CHARACTERS: usize = 2000;

pub(super) fn register(environment: &mut Environment) {
    environment.add_filter("bytes", bytes);
    environment.add_filter("size", size);
    environment.add_filter("numbers", numbers);
    environment.add_filter("product", product);
    environment.add_filter("root", root);
    environment.add_filter("signal", signal);
    environment
        .add_filter("cuda_version", |version: i64| format!("{}.{}", version / 1000, version % 1000 / 10));
    environment.add_test("older_than", |one: &Value, other: &Value| {
        compare_releases(one, other).is_some_and(Ordering::is_lt)
    });
    environment.add_test("at_least", |one: &Value, other: &Value| {
        compare_releases(one, other).is_some_and(Ordering::is_ge)
    });
}

/// A text or a number, as text. Anything else is empty.
fn short_text(value: &Value) -> String {
    match value.as_str() {
        Some(text) => clipped(text, MAX_TEXT_CHARACTERS),
        None if value.is_number() => value.to_string(),
        None => String::new(),
    }
}

/// A nightly build or a release candidate counts as its release. `None` if either is no version.
fn compare_releases(one: &Value, other: &Value) -> Option<Ordering> {
    let release = |value| Some(short_text(value).parse::<Version>().ok()?.only_release());
    Some(release(one)?.cmp(&release(other)?))
}

/// PyTorch means powers of 1024 whether it prints GiB or GB.
fn bytes(amount: &Value) -> Result<i128, Error> {
    let text = short_text(amount);
    let parts = pattern!(r"^\s*(\d+(?:\.\d+)?)\s*([KMGTPE]?)").captures(&text);
    let parts =
        parts.ok_or_else(|| Error::new(ErrorKind::InvalidOperation, format!("{text:?} is no size")))?;
    let power = UNITS.iter().position(|unit| unit.starts_with(&parts[2])).unwrap_or(0);
    Ok((parts[1].parse().unwrap_or(0.0) * 1024_f64.powi(power as i32)).round() as i128)
}

fn size(bytes: f64) -> String {
    let power = (1..UNITS.len()).take_while(|&power| bytes.abs() >= 1024_f64.powi(power as i32)).count();
    let decimals = if power == 0 { 0 } else { 2 };
    format!("{:.decimals$} {}", bytes / 1024_f64.powi(power as i32), UNITS[power])
}

fn numbers(value: &Value) -> Vec<i64> {
    if value.kind() == ValueKind::Seq {
        let items = value.try_iter().into_iter().flatten().take(MAX_TEXT_CHARACTERS);
        return items.filter_map(|item| short_text(&item).parse().ok()).collect();
    }
    let text = short_text(value);
    pattern!(r"-?\d+").find_iter(&text).filter_map(|number| number.as_str().parse().ok()).collect()
}

fn product(factors: Vec<i64>) -> Result<i64, Error> {
    let product = factors.into_iter().try_fold(1, i64::checked_mul);
    product.ok_or_else(|| Error::new(ErrorKind::InvalidOperation, "the product is too large"))
}

fn root(square: i64) -> i64 {
    square.checked_isqrt().filter(|root| root * root == square).unwrap_or(0)
}

/// Takes the signal's number, its negative as Python reports it, or the shell's 128 plus it.
fn signal(status: i64) -> String {
    let number = status.unsigned_abs() % 128;
    let name = SIGNALS.get((number as usize).wrapping_sub(1));
    name.map_or_else(|| format!("signal {number}"), |name| format!("SIG{name}"))
}
