//! The rows of `corpus/evidence.toml`, which explains each.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

use crate::base::facts::{Facts, Origin};
use crate::base::pattern;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tables {
    #[serde(rename = "application")]
    pub(super) applications: Vec<Application>,
    #[serde(rename = "framework")]
    pub(super) frameworks: Vec<Sign>,
    #[serde(rename = "phase")]
    pub(super) phases: Vec<Sign>,
    #[serde(rename = "parallelism")]
    pub(super) parallelisms: Vec<Sign>,
    #[serde(rename = "statement")]
    pub(super) statements: Vec<Statement>,
}

/// A program that people run and did not write.
#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Application {
    name: String,
    kind: String,
    pub(super) paths: Vec<String>,
    pub(super) extensions: Option<String>,
    pub(super) printed: Vec<String>,
    settings: BTreeMap<String, String>,
}

/// Something that a frame can show.
#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Sign {
    pub(super) name: String,
    pub(super) paths: Vec<String>,
    pub(super) functions: Vec<String>,
    pub(super) code: Vec<String>,
    pub(super) within: Vec<String>,
}

/// A way in which programs print a fact.
#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Statement {
    pub(super) cue: String,
    pattern: String,
    pub(super) package: Option<String>,
    pub(super) footer: bool,
    pub(super) starts_run: bool,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

pub(super) fn tables() -> &'static Tables {
    static PARSED: LazyLock<Tables> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../../corpus/evidence.toml")).expect("the tests read this file")
    });
    &PARSED
}

impl Application {
    pub(super) fn describe(&self, origin: Origin, facts: &mut Facts) {
        facts.set(origin, "application", &self.name);
        facts.set(origin, "application_kind", &self.kind);
        facts.set(origin, "application_settings", &self.settings);
    }
}

impl Statement {
    pub(super) fn regex(&self) -> &Regex {
        self.compiled
            .get_or_init(|| pattern::compile(&self.pattern).expect("the tests compile every pattern"))
    }
}
