//! The files that W&B and Hydra write beside a run's log, as `run_files.*` facts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::environment::{normalised, small_text};
use crate::base::facts::{Facts, Origin};
use crate::base::pattern::pattern;
use crate::cards::Platform;

const ORIGIN: Origin = Origin::RunFiles;
const WANDB_METADATA: &str = "wandb-metadata.json";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    os: String,
    python: String,
    args: Vec<String>,
    gpu: Option<String>,
    gpu_count: Option<u32>,
    #[serde(alias = "gpu_devices")]
    gpu_nvidia: Vec<Device>,
    /// The newest that the driver runs.
    #[serde(rename = "cudaVersion")]
    cuda_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Device {
    /// Bytes, as a number or as its digits.
    #[serde(rename = "memoryTotal", alias = "memory_total")]
    memory: Value,
}

/// The files that belong to the last run in this log because of where the log lies.
pub(crate) fn beside(log: &Path) -> Facts {
    let mut facts = Facts::default();
    let Some(folder) = log.parent() else { return facts };
    if is_hydras_own(log) {
        read_hydra(&folder.join(".hydra"), &mut facts);
        if let [only] = wandb_runs(&folder.join("wandb")).as_slice() {
            read_wandb(only, &mut facts);
        }
    } else if let Some(run) = folder.parent().filter(|run| is_a_wandb_run(run)) {
        read_wandb(run, &mut facts);
    }
    facts
}

/// The files of the W&B run that a log names. Its name is unique, so it is the same run wherever it lies.
pub(crate) fn of_wandb_run(name: &str, log_folder: &Path) -> Facts {
    let mut facts = Facts::default();
    let mut places = log_folder.ancestors().map(|folder| folder.join("wandb").join(name));
    if let Some(run) = places.find(|run| is_a_wandb_run(run)) {
        read_wandb(&run, &mut facts);
    }
    facts
}

/// Hydra names a job's log after the job. Any other log in that folder may be another run's.
fn is_hydras_own(log: &Path) -> bool {
    let Some(settings) = small_text(&log.with_file_name(".hydra").join("hydra.yaml")) else { return false };
    let job = pattern!(r"(?m)^  job:\s+name: (\S+)").captures(&settings);
    job.is_some_and(|job| log.file_stem().is_some_and(|stem| stem == &job[1]))
}

fn is_a_wandb_run(folder: &Path) -> bool {
    folder.join("files").join(WANDB_METADATA).is_file()
}

fn wandb_runs(folder: &Path) -> Vec<PathBuf> {
    let runs = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    runs.filter(|run| !run.ends_with("latest-run") && is_a_wandb_run(run)).collect()
}

fn read_hydra(folder: &Path, facts: &mut Facts) {
    let Some(config) = small_text(&folder.join("config.yaml")) else { return };
    let overrides = small_text(&folder.join("overrides.yaml")).unwrap_or_default();
    let arguments: Vec<&str> = overrides.lines().filter_map(|line| line.strip_prefix("- ")).collect();
    facts.set(ORIGIN, "file", "config.yaml");
    facts.set(ORIGIN, "arguments", arguments);
    facts.set(ORIGIN, "batch_size", batch_size_in(&config));
}

fn read_wandb(run: &Path, facts: &mut Facts) {
    let text_of = |name| small_text(&run.join("files").join(name));
    let metadata = serde_json::from_str::<Metadata>(&text_of(WANDB_METADATA).unwrap_or_default());
    let Ok(metadata) = metadata.inspect_err(|error| tracing::debug!(line = error.line(), "bad W&B metadata"))
    else {
        return;
    };
    let memory = metadata.gpu_nvidia.first().map(|device| &device.memory);
    facts.set(ORIGIN, "file", WANDB_METADATA);
    facts.set(
        ORIGIN,
        "python",
        pattern!(r"\d+\.\d+\.\d+").find(&metadata.python).map(|found| found.as_str()),
    );
    facts.set(ORIGIN, "platform", platform_in(&metadata.os));
    facts.set(
        ORIGIN,
        "machine",
        pattern!("x86_64|aarch64|arm64").find(&metadata.os).map(|found| found.as_str()),
    );
    facts.set(ORIGIN, "gpu", metadata.gpu);
    facts.set(ORIGIN, "gpu_count", metadata.gpu_count);
    facts.set(
        ORIGIN,
        "gpu_memory",
        memory.and_then(|bytes| bytes.as_u64().or_else(|| bytes.as_str()?.parse().ok())),
    );
    facts.set(ORIGIN, "driver_cuda", metadata.cuda_version);
    let in_config = || batch_size_in(&text_of("config.yaml")?);
    facts.set(ORIGIN, "batch_size", batch_size_in(&metadata.args.join(" ")).or_else(in_config));
    facts.set(ORIGIN, "arguments", metadata.args);
    if let Some(requirements) = text_of("requirements.txt") {
        let packages = pinned_in(&requirements);
        facts.set(ORIGIN, "build", build_of(&packages));
        facts.set(ORIGIN, "packages", packages);
    }
}

fn platform_in(os: &str) -> Option<Platform> {
    match os.split('-').next()? {
        "Linux" => Some(Platform::Linux),
        "Windows" => Some(Platform::Windows),
        "macOS" | "Darwin" => Some(Platform::Macos),
        _ => None,
    }
}

fn pinned_in(requirements: &str) -> BTreeMap<String, String> {
    let pins = requirements.lines().filter_map(|line| line.trim().split_once("=="));
    pins.map(|(name, version)| (normalised(name), version.to_owned())).collect()
}

/// PyPI's torch does not name its build, but it pins the CUDA runtime.
fn build_of(packages: &BTreeMap<String, String>) -> Option<String> {
    if packages.get("torch")?.contains('+') {
        return None;
    }
    let runtimes: Vec<_> =
        packages.iter().filter(|(name, _)| name.starts_with("nvidia-cuda-runtime")).collect();
    let [(_, version)] = runtimes.as_slice() else { return None };
    Some(format!("cu{}", version.split('.').take(2).collect::<String>()))
}

/// From arguments or YAML. `None` where settings disagree, as those for training and validation may.
fn batch_size_in(text: &str) -> Option<u64> {
    let setting = pattern!(
        r"(?:^|[\s.]|--)(?:per_device_|per_gpu_)?(?:train[_-])?batch[_-]size(?:[= ]|:\s+(?:desc: null\s+)?(?:value: )?)(\d+)\b"
    );
    let sizes: BTreeSet<u64> =
        setting.captures_iter(text).filter_map(|found| found[1].parse().ok()).collect();
    if sizes.len() == 1 { sizes.first().copied() } else { None }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;
    use tempfile::TempDir;

    use super::*;

    const RUN: &str = "wandb/run-20260301_101500-a1b2c3d4";

    fn folder_of(files: &[(&str, &str)]) -> TempDir {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name.replace("RUN", RUN));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        folder
    }

    #[test]
    fn a_wandb_run_is_found_from_inside_or_by_its_name() {
        let metadata = r#"{"os": "Linux-5.15.0-x86_64-with-glibc2.35", "python": "CPython 3.10.12",
            "args": ["--batch-size", "8"], "gpu": "Tesla T4", "gpu_nvidia": [{"memoryTotal": "16106127360"}]}"#;
        let requirements = "\u{feff}PyYAML==6.0\r\ntorch==2.4.1\r\nnvidia-cuda-runtime-cu12==12.1.105\r\n";
        let folder = folder_of(&[
            ("RUN/files/wandb-metadata.json", metadata),
            ("RUN/files/requirements.txt", requirements),
        ]);
        let facts = beside(&folder.path().join(RUN).join("files/output.log"));
        for (name, expected) in [
            ("python", json!("3.10.12")),
            ("platform", json!("linux")),
            ("gpu_memory", json!(16106127360_u64)),
            ("batch_size", json!(8)),
            ("build", json!("cu121")),
        ] {
            assert_eq!(facts.get(ORIGIN, name), Some(&expected));
        }
        assert_eq!(facts.get(ORIGIN, "packages").unwrap()["pyyaml"], "6.0");
        assert_eq!(of_wandb_run(&RUN["wandb/".len()..], &folder.path().join("logs")), facts);
        assert_eq!(beside(&folder.path().join("slurm-1.out")), Facts::default());
    }

    #[test]
    fn hydras_files_belong_to_the_jobs_own_log() {
        let folder = folder_of(&[
            (".hydra/hydra.yaml", "hydra:\n  job:\n    name: train\n"),
            (".hydra/config.yaml", "data:\n  batch_size: 4\n  eval_batch_size: 64\n"),
            (".hydra/overrides.yaml", "- data.batch_size=4\n"),
        ]);
        let facts = beside(&folder.path().join("train.log"));
        assert_eq!(facts.get(ORIGIN, "batch_size"), Some(&json!(4)));
        assert_eq!(facts.get(ORIGIN, "arguments"), Some(&json!(["data.batch_size=4"])));
        assert_eq!(beside(&folder.path().join("eval.log")), Facts::default());
    }

    #[test]
    fn a_batch_size_counts_only_where_all_agree() {
        assert_eq!(batch_size_in("batch_size:\n  desc: null\n  value: 16\n"), Some(16));
        assert_eq!(batch_size_in("--per_device_train_batch_size=2 --per_device_eval_batch_size 8"), Some(2));
        assert_eq!(batch_size_in("train:\n  batch_size: 4\nval:\n  batch_size: 8\n"), None);
        assert_eq!(batch_size_in("batch_size: ${data.size}"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_damaged_file_costs_only_its_own_facts(
            damage in "(torch==|nvidia-cuda-runtime==|batch_size: |[0-9]{1,24}|[-+.=: \n]|é){0,30}",
        ) {
            let folder = folder_of(&[
                ("RUN/files/wandb-metadata.json", r#"{"gpu": "Tesla T4"}"#),
                ("RUN/files/requirements.txt", &damage),
                ("RUN/files/config.yaml", &damage),
            ]);
            let facts = beside(&folder.path().join(RUN).join("files/output.log"));
            prop_assert_eq!(facts.get(ORIGIN, "gpu"), Some(&json!("Tesla T4")));
        }
    }
}
