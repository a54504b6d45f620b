//! The arithmetic that a card's template can ask for.

use minijinja::{Environment, Error, ErrorKind, Value};

use crate::base::pattern::pattern;

const UNITS: [&str; 7] = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/// Linux's numbering, from 1.
const SIGNALS: [&str; 15] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE",
    "ALRM", "TERM",
];

pub(super) fn register(environment: &mut Environment) {
    environment.add_filter("bytes", bytes);
    environment.add_filter("size", size);
    environment.add_filter("numbers", numbers);
    environment.add_filter("product", product);
    environment.add_filter("root", root);
    environment.add_filter("signal", signal);
    environment
        .add_filter("cuda_version", |version: i64| format!("{}.{}", version / 1000, version % 1000 / 10));
}

/// PyTorch means powers of 1024 whether it prints GiB or GB.
fn bytes(amount: &Value) -> Result<i128, Error> {
    let text = amount.to_string();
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

fn numbers(text: &Value) -> Vec<i64> {
    pattern!(r"-?\d+")
        .find_iter(&text.to_string())
        .filter_map(|number| number.as_str().parse().ok())
        .collect()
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
