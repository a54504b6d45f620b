//! Fills a card's body with the values from a message, which stay text.

use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, Template, UndefinedBehavior, Value};
use serde_json::Value as Json;

use super::{changes, filters, markup, releases};
use crate::base::facts::{Facts, Origin};
use crate::base::markdown;
use crate::base::pattern::pattern;
use crate::cards::{Card, CardError, Values};

/// These bracket each printed value until it is known whether it landed in code or in prose.
const VALUE_START: char = '\u{e000}';
const VALUE_END: char = '\u{e001}';
const MAX_VALUE_CHARACTERS: usize = 160;
/// Bounds the time and memory of one rendering, to about this many instructions or 64 bytes for each.
const FUEL: u64 = 50_000;
const MAX_ADVICE_BYTES: usize = 32 << 10;

pub(super) static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    environment.set_syntax(syntax.expect("the default delimiters"));
    environment.set_fuel(Some(FUEL));
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_formatter(|output, _, value| match value.downcast_object_ref::<releases::Verbatim>() {
        Some(_) => Ok(write!(output, "{value}")?),
        None => Ok(write!(output, "{VALUE_START}{value}{VALUE_END}")?),
    });
    filters::register(&mut environment);
    changes::register(&mut environment);
    environment
});

/// Values that the card's arithmetic cannot take, such as a zero divisor, cost only the numbers.
pub(crate) fn fill_or_generalise(card: &Card, values: &Values, facts: &Facts) -> String {
    let filled = fill(card, values, facts).or_else(|_| fill(card, &Values::new(), &Facts::default()));
    filled.unwrap_or_else(|error| {
        format!("This card's advice is broken at line {}.", markdown::escape(&error.to_string()))
    })
}

pub(crate) fn fill(card: &Card, values: &Values, facts: &Facts) -> Result<String, CardError> {
    let context = variables(card, values, facts);
    let filled = compiled(&card.body).and_then(|template| template.render(context).map_err(Arc::new));
    let filled = filled.map_err(|error| CardError {
        line: card.body_line + error.line().unwrap_or(1) - 1,
        message: error
            .detail()
            .map_or_else(|| error.kind().to_string(), |detail| format!("{}: {detail}", error.kind())),
    })?;
    if filled.len() > MAX_ADVICE_BYTES {
        let message = format!("the advice is over {} KiB", MAX_ADVICE_BYTES >> 10);
        return Err(CardError { line: card.body_line, message });
    }
    let placed = place_values(&filled, &card.body);
    Ok(markup::defused(&pattern!(r"\n{3,}").replace_all(placed.trim(), "\n\n")))
}

/// Compiling costs more than filling, and an editor asks for the same advice at every change.
fn compiled(body: &str) -> Result<Template<'static, 'static>, Arc<Error>> {
    type Compiled = Result<Template<'static, 'static>, Arc<Error>>;
    static BY_BODY: LazyLock<DashMap<String, Compiled>> = LazyLock::new(DashMap::new);
    let compile = || ENVIRONMENT.template_from_str(keeping_line_ends(body).leak()).map_err(Arc::new);
    BY_BODY.entry(body.to_owned()).or_insert_with(compile).clone()
}

/// A name that the card captures is the card's alone, even where this message gives it no value.
pub(super) fn variables(card: &Card, values: &Values, facts: &Facts) -> Value {
    let mut variables = Vec::new();
    variables.extend(releases::functions().into_iter().filter(|(name, _)| !card.captures(name)));
    for origin in Origin::ALL.into_iter().filter(|origin| !card.captures(origin.variable())) {
        let known = facts.of(origin).map(|(name, fact)| (name.as_str(), from_fact(fact)));
        variables.push((origin.variable(), Value::from_pairs(known)));
    }
    for (name, text) in values {
        let text = harmless(text);
        let number = text.parse::<i64>().ok().filter(|number| number.to_string() == text);
        variables.push((name.as_str(), number.map_or_else(|| Value::from(text), Value::from)));
    }
    Value::from_pairs(variables)
}

fn from_fact(fact: &Json) -> Value {
    match fact {
        Json::Null => Value::UNDEFINED,
        Json::Bool(truth) => Value::from(*truth),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => Value::from(whole),
            None => Value::from(number.as_f64()),
        },
        Json::String(text) => Value::from(harmless(text)),
        Json::Array(items) => items.iter().map(from_fact).collect(),
        Json::Object(fields) => {
            Value::from_pairs(fields.iter().map(|(name, field)| (harmless(name), from_fact(field))))
        }
    }
}

fn harmless(text: &str) -> String {
    markdown::printable(text).replace([VALUE_START, VALUE_END, '`'], "")
}

/// MiniJinja drops the line break after every tag. Only a line of nothing but tags should lose it.
fn keeping_line_ends(template: &str) -> String {
    let has_text = |line: &str| {
        line.split("%}").any(|part| !part.split("{%").next().unwrap_or_default().trim().is_empty())
    };
    let lines = template.lines().map(|line| match line.strip_suffix(" %}") {
        Some(start) if line.contains("{%") && has_text(line) => format!("{start} +%}}\n"),
        _ => format!("{line}\n"),
    });
    lines.collect()
}

fn place_values(filled: &str, template: &str) -> String {
    let mut placed = String::with_capacity(filled.len());
    let mut open_backticks = 0;
    let mut rest = filled;
    while let Some(at) = rest.find(['`', VALUE_START]) {
        placed.push_str(&rest[..at]);
        rest = &rest[at..];
        if let Some(inside) = rest.strip_prefix(VALUE_START) {
            let length = value_length(inside);
            let value = inside[..length].replace([VALUE_START, VALUE_END], "");
            let is_the_cards_own = value.contains([' ', '`']) && template.contains(&value);
            let clipped = markdown::clipped(&value, MAX_VALUE_CHARACTERS);
            let is_plain = pattern!(r"^(?:[A-Za-z0-9 ,.%+×'-]|[A-Za-z0-9][_:][A-Za-z0-9])*$")
                .is_match(&value)
                && !value.contains("www.");
            placed.push_str(&match (is_the_cards_own, open_backticks > 0 || is_plain) {
                (true, _) => value,
                (false, true) => clipped,
                (false, false) => markdown::code_span(&clipped),
            });
            rest = inside[length..].strip_prefix(VALUE_END).unwrap_or_default();
        } else {
            let run = rest.bytes().take_while(|&byte| byte == b'`').count();
            if open_backticks == 0 || open_backticks == run {
                open_backticks = run - open_backticks;
            }
            placed.push_str(&rest[..run]);
            rest = &rest[run..];
        }
    }
    placed + rest
}

/// A macro's output is a value that holds values.
fn value_length(inside: &str) -> usize {
    let mut depth = 1;
    let is_end = |character| {
        depth += i32::from(character == VALUE_START) - i32::from(character == VALUE_END);
        depth == 0
    };
    inside.find(is_end).unwrap_or(inside.len())
}
