//! What `doctor` found: a summary that names no path, so that it can be pasted in public, and the findings.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::advice::advice;
use super::finding::Finding;
use super::paragraphs;
use crate::base::facts::{Facts, Origin};
use crate::base::markdown::{code_span, printable};
use crate::workspace::Examination;

/// Shown beside torch if they are installed.
const PACKAGES: [&str; 14] = [
    "torchvision",
    "torchaudio",
    "torchcodec",
    "triton",
    "numpy",
    "transformers",
    "accelerate",
    "diffusers",
    "lightning",
    "deepspeed",
    "vllm",
    "xformers",
    "flash-attn",
    "bitsandbytes",
];

/// The JSON form, which is public.
#[derive(Serialize)]
pub(crate) struct Report<'a> {
    environment: BTreeMap<&'a String, &'a Value>,
    findings: Vec<Finding>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(Examination { facts, diagnosis }: &'a Examination) -> Self {
        let findings = diagnosis.diagnostics.iter().map(Finding::new).collect();
        Self { environment: facts.of(Origin::Environment).collect(), findings }
    }
}

pub(crate) fn markdown(examination: &Examination) -> String {
    let place = code_span(&text(&examination.facts, "path").unwrap_or_default());
    let summary = summary(&examination.facts).replace('`', "");
    let mut parts = vec![format!("**The environment in** {place}"), format!("```text\n{summary}\n```")];
    let diagnostics = &examination.diagnosis.diagnostics;
    if diagnostics.is_empty() {
        parts.push("Nothing found.".to_owned());
    }
    parts.extend(diagnostics.iter().map(|diagnostic| format!("---\n\n{}", advice(diagnostic).markdown)));
    paragraphs(parts)
}

pub(super) fn summary(facts: &Facts) -> String {
    let rows = [
        ("Python", Some(python(facts))),
        ("PyTorch", Some(pytorch(facts))),
        ("Packages", packages(facts)),
        ("GPUs", Some(gpus(facts))),
        ("Driver", text(facts, "driver")),
        ("nvcc", text(facts, "nvcc")),
    ];
    let lines =
        rows.into_iter().filter_map(|(label, value)| Some(format!("{label:10}{}", printable(&value?))));
    lines.collect::<Vec<_>>().join("\n")
}

fn python(facts: &Facts) -> String {
    let fact = |name| text(facts, name).unwrap_or_else(|| "unknown".to_owned());
    let [python, kind, installer, platform, machine] =
        ["python", "kind", "installer", "platform", "machine"].map(fact);
    format!("{python} on {platform} {machine}, {kind} environment, installed with {installer}")
}

fn pytorch(facts: &Facts) -> String {
    let Some(version) = version(facts, "torch") else { return "not installed".to_owned() };
    let mut line = version.to_owned();
    match (text(facts, "cuda"), text(facts, "build")) {
        (Some(cuda), _) => line += &format!(", for CUDA {cuda}"),
        (None, Some(build)) => line += &format!(", {build} build"),
        (None, None) => {}
    }
    let architectures: Vec<&str> = list(facts, "architectures").iter().filter_map(Value::as_str).collect();
    if !architectures.is_empty() {
        line += &format!(" ({})", architectures.join(" "));
    }
    if let Some(date) = text(facts, "newer_than_table") {
        line += &format!("; newer than torchmedic's table of {date}");
    }
    line
}

fn packages(facts: &Facts) -> Option<String> {
    let installed: Vec<String> =
        PACKAGES.iter().filter_map(|name| Some(format!("{name} {}", version(facts, name)?))).collect();
    if installed.is_empty() { None } else { Some(installed.join(", ")) }
}

fn gpus(facts: &Facts) -> String {
    let mut kinds = Vec::new();
    for alike in list(facts, "gpus").chunk_by(|one, next| one == next) {
        let gpu = &alike[0];
        let mut kind = format!("{} × {}", alike.len(), gpu["name"].as_str().unwrap_or_default());
        if let Some(capability) = gpu["capability"].as_u64() {
            kind += &format!(", sm_{capability}");
        }
        if let Some(bytes) = gpu["memory"].as_u64() {
            kind += &format!(", {:.0} GiB", bytes as f64 / f64::from(1 << 30));
        }
        kinds.push(kind);
    }
    match text(facts, "gpu_trouble") {
        Some(trouble) => format!("unknown: {trouble}"),
        None if kinds.is_empty() => "none from NVIDIA".to_owned(),
        None => kinds.join("; "),
    }
}

fn version<'a>(facts: &'a Facts, package: &str) -> Option<&'a str> {
    facts.get(Origin::Environment, "packages")?[package].as_str()
}

fn text(facts: &Facts, name: &str) -> Option<String> {
    Some(facts.get(Origin::Environment, name)?.as_str()?.to_owned())
}

fn list<'a>(facts: &'a Facts, name: &str) -> &'a [Value] {
    facts.get(Origin::Environment, name).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
