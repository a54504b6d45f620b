//! What the popular libraries added, renamed and removed, from `corpus/changes.toml`, for cards to look up.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::{Deserialize, Serialize};

use super::ecosystem::{Kinship, ecosystem};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    classes: BTreeMap<String, Vec<String>>,
    changes: BTreeMap<String, Vec<Change>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Change {
    #[serde(skip_serializing)]
    names: Vec<String>,
    #[serde(default, skip_serializing)]
    of: Vec<String>,
    added: Option<String>,
    removed: Option<String>,
    now: Option<String>,
    #[serde(default)]
    remote: bool,
    #[serde(default)]
    drop_in: bool,
}

#[derive(Serialize)]
struct FoundChange<'a> {
    package: &'a str,
    #[serde(flatten)]
    change: &'a Change,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../corpus/changes.toml")).expect("the cards' examples read this file")
});

pub(super) fn register(environment: &mut Environment) {
    environment.add_function("api_change", |name: &Value, holder: &Value| {
        let found = name.as_str().and_then(|name| find_change(name, holder.as_str().unwrap_or_default()));
        found.map_or(Value::UNDEFINED, |found| Value::from(Serde(found)))
    });
    environment.add_function("is_of_pytorch", |module: &Value| {
        let package = module.as_str().and_then(|module| module.split('.').next());
        let kinship = package.and_then(|package| ecosystem().kinship(package));
        matches!(kinship, Some(Kinship::GpuStack | Kinship::BuiltOnPyTorch))
    });
    environment.add_function("distribution", |module: &Value| match module.as_str() {
        Some(module) => Value::from(ecosystem().distribution(module)),
        None => Value::UNDEFINED,
    });
    environment.add_function("package_of", |class: &Value| {
        class.as_str().and_then(package_of).map_or(Value::UNDEFINED, Value::from)
    });
}

/// What can be written in place of `name` with no other change.
pub(crate) fn drop_in_replacement(name: &str, holder: &str) -> Option<&'static str> {
    let FoundChange { change, .. } = find_change(name, holder)?;
    if change.drop_in { change.now.as_deref() } else { None }
}

/// `holder` is the module, class or function that lacks `name`.
fn find_change(name: &str, holder: &str) -> Option<FoundChange<'static>> {
    for (package, changes) in &TABLE.changes {
        let is_in_the_package = holder.split('.').next() == Some(package);
        let is_it = |change: &&Change| {
            let has_the_holder =
                if change.of.is_empty() { is_in_the_package } else { is_listed(holder, &change.of) };
            has_the_holder && is_listed(name, &change.names)
        };
        if let Some(change) = changes.iter().find(is_it) {
            return Some(FoundChange { package, change });
        }
    }
    None
}

fn package_of(class: &str) -> Option<&'static str> {
    let (package, _) = TABLE.classes.iter().find(|(_, classes)| is_listed(class, classes))?;
    Some(package)
}

/// A listed name that starts with `*` stands for all that end with it.
fn is_listed(name: &str, listed: &[String]) -> bool {
    listed.iter().any(|listed| match listed.strip_prefix('*') {
        Some(end) => name.ends_with(end),
        None => name == listed,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_needs_its_own_holder() {
        let package = |name, holder| find_change(name, holder).map(|found| found.package);
        assert_eq!(package("evaluation_strategy", "Seq2SeqTrainingArguments"), Some("transformers"));
        assert_eq!(package("evaluation_strategy", "Planner"), None);
        assert_eq!(package("AdamW", "transformers.optimization"), Some("transformers"));
        assert_eq!(package("AdamW", "torch.optim"), None);
        assert_eq!(package("tokenizer", "SFTTrainer"), Some("trl"));
    }

    #[test]
    fn every_change_has_one_release() {
        for change in TABLE.changes.values().flatten() {
            let releases: Vec<&String> = change.added.iter().chain(&change.removed).collect();
            assert!(
                releases.len() == 1 && releases[0].parse::<pep440_rs::Version>().is_ok(),
                "{:?}",
                change.names
            );
        }
    }
}
