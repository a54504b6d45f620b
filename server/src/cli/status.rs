//! `torchmedic status`

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::output::{self, BOLD, Format};
use crate::render::markdown;
use crate::workspace::{self, Engine};

pub(super) fn run(format: Format) -> Result<ExitCode> {
    let loaded = super::load_settings();
    let settings_file = loaded.file.as_ref().map(|file| file.display().to_string());
    let engine = Engine::new(loaded);
    let store = serde_json::to_value(engine.forum.summary())?;
    let status = [
        ("version", json!(env!("CARGO_PKG_VERSION"))),
        ("cards", json!(engine.deck.size())),
        ("threads", store["threads"].clone()),
        ("corpus", store),
        ("data_folder", json!(workspace::data_folder().display().to_string())),
        ("settings_file", json!(settings_file)),
        ("settings", serde_json::to_value(&engine.settings)?),
        ("problems", json!(engine.problems)),
    ];
    match format {
        Format::Json => output::print_json(&Value::from_iter(status))?,
        Format::Text => output::print(&status.map(|(key, value)| rows(key, &value, "")).join("\n"))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn rows(key: &str, value: &Value, indent: &str) -> String {
    match value {
        Value::Object(inner) if indent.is_empty() => {
            let inner: String =
                inner.iter().map(|(key, value)| format!("\n{}", rows(key, value, "  "))).collect();
            format!("{BOLD}{key}{BOLD:#}{inner}")
        }
        _ => format!("{BOLD}{:22}{BOLD:#}{}", format!("{indent}{key}"), markdown::printable(&plain(value))),
    }
}

fn plain(value: &Value) -> String {
    let items: Vec<String> = match value {
        Value::String(text) => return text.clone(),
        Value::Bool(_) | Value::Number(_) => return value.to_string(),
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(items) => {
            items.iter().map(|(key, value)| format!("{key} = {}", plain(value))).collect()
        }
    };
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}
