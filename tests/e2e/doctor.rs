//! `doctor`, and the environment as evidence for a log. `nvidia-smi` and `nvcc` are scripts.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::support::{Outcome, Sandbox, finish};

const SITE: &str = ".venv/lib/python3.11/site-packages";
pub const RTX_5090: &str = "echo 'NVIDIA GeForce RTX 5090, 580.65.06, 32607, 12.0'";
const T4: &str = "echo 'Tesla T4, 550.54.15, 15360, 7.5'";
const RAISE: &str = r#"raise AssertionError("Torch not compiled with CUDA enabled")"#;

/// A project whose `.venv` has this torch, with a script for `nvidia-smi` in its `bin`.
pub fn project(torch: &str, nvidia_smi: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".venv/pyvenv.cfg", "version = 3.11.7\n");
    script(
        &sandbox,
        ".venv/bin/python",
        "echo 'AssertionError: Torch not compiled with CUDA enabled'; exit 1",
    );
    script(&sandbox, "bin/nvidia-smi", nvidia_smi);
    let cuda = torch
        .split_once("+cu")
        .map_or("None".to_owned(), |(_, tag)| format!("'{}.{}'", &tag[..2], &tag[2..]));
    install(&sandbox, "torch", torch, "");
    sandbox.write(format!("{SITE}/torch/version.py"), format!("__version__ = '{torch}'\ncuda = {cuda}\n"));
    sandbox.write(format!("{SITE}/torch/cuda/__init__.py"), RAISE);
    sandbox.write("train.py", "model.cuda()\n");
    sandbox
}

/// What that project prints when a CPU build is asked for a GPU.
pub fn cpu_build_log(sandbox: &Sandbox) -> String {
    let folder = sandbox.folder();
    format!(
        "Traceback (most recent call last):\n  File \"{0}/train.py\", line 1, in <module>\n    model.cuda()\n  \
         File \"{0}/{SITE}/torch/cuda/__init__.py\", line 1, in _lazy_init\n    {RAISE}\n\
         AssertionError: Torch not compiled with CUDA enabled\n",
        folder.display()
    )
}

fn script(sandbox: &Sandbox, name: &str, commands: &str) {
    let path = sandbox.write(name, format!("#!/bin/sh\n{commands}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn install(sandbox: &Sandbox, name: &str, version: &str, requirement: &str) {
    sandbox.write(
        format!("{SITE}/{name}-{version}.dist-info/METADATA"),
        format!("Requires-Dist: {requirement}\n"),
    );
}

/// The command, with none of this machine's programs or environments in sight.
pub fn on_its_machine(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.command(arguments);
    command.env("PATH", sandbox.folder().join("bin")).env("CUDA_HOME", sandbox.folder().join("cuda"));
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH"] {
        command.env_remove(variable);
    }
    command
}

fn run(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    finish(on_its_machine(sandbox, arguments), b"")
}

fn findings(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    run(sandbox, &[&["--format", "json"], arguments].concat()).json()["findings"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_finds(sandbox: &Sandbox, card: &str, command: &str) {
    let findings = findings(sandbox, &["doctor"]);
    assert_eq!(findings.iter().map(|finding| &finding["card"]).collect::<Vec<_>>(), [card]);
    let advice = findings[0]["advice"].as_str().unwrap();
    assert!(advice.contains(command), "{advice}");
}

fn advice_for(sandbox: &Sandbox, log: &str) -> String {
    sandbox.write("run.log", log);
    findings(sandbox, &["scan", "run.log"])[0]["advice"].as_str().unwrap().to_owned()
}

#[test]
fn a_sound_environment_gets_a_summary_without_paths() {
    let sandbox = project("2.6.0+cu124", T4);
    install(&sandbox, "numpy", "2.1.3", "");
    let outcome = run(&sandbox, &["doctor"]);
    assert_eq!(outcome.code, Some(0));
    for line in ["2.6.0+cu124, for CUDA 12.4", "numpy 2.1.3", "1 × Tesla T4, sm_75, 15 GiB", "Nothing found."]
    {
        assert!(outcome.stdout.contains(line), "{}", outcome.stdout);
    }
    assert!(!outcome.stdout.contains(".venv"));
    let report = run(&sandbox, &["doctor", ".venv", "--format", "json"]).json();
    assert_eq!(report["environment"]["driver"], "550.54.15");
    assert_eq!(report["findings"], serde_json::json!([]));
}

#[test]
fn a_folder_that_is_no_environment_is_refused() {
    let sandbox = Sandbox::new();
    for (arguments, message) in [
        (&["doctor", "."][..], "is no Python environment"),
        (&["doctor", "absent"], "cannot read absent"),
        (&["doctor"], "found no Python environment"),
    ] {
        let outcome = run(&sandbox, arguments);
        assert_eq!(outcome.code, Some(2));
        assert!(outcome.stderr.contains(message), "{}", outcome.stderr);
    }
}

#[test]
fn a_build_that_does_not_suit_the_machine_is_replaced() {
    let sandbox = project("2.6.0+cpu", T4);
    assert_finds(&sandbox, "cpu-build-beside-gpu", ".venv/bin/python -m pip install torch==2.6.0+cu124 ");
    assert_eq!(run(&sandbox, &["doctor"]).code, Some(1));
    assert_finds(&project("2.11.0+cu130", T4), "build-needs-newer-driver", "torch==2.11.0+cu126 ");
    assert_finds(&project("2.6.0+cu124", RTX_5090), "build-lacks-gpu-kernels", "torch==2.7.1+cu128 ");
}

#[test]
fn packages_that_do_not_suit_torch_are_replaced() {
    for (name, version, requirement, card, command) in [
        ("torchvision", "0.21.0", "torch==2.6.0", "companion-for-another-torch", "torchvision==0.17.2"),
        ("numpy", "2.1.3", "", "numpy-too-new-for-torch", "pip install \"numpy<2\""),
        ("peft", "0.13.0", "accelerate>=0.21", "requirements-conflict", "pip install \"accelerate>=0.21\""),
        ("torch_scatter", "2.1.2+pt24cu121", "", "extension-for-another-torch", "whl/torch-2.2.2+cu121.html"),
        ("torch", "2.1.0", "", "two-torches", "pip uninstall -y torch"),
    ] {
        let sandbox = project("2.2.2+cu121", T4);
        install(&sandbox, name, version, requirement);
        assert_finds(&sandbox, card, command);
    }
}

#[test]
fn another_nvcc_is_only_a_warning() {
    let sandbox = project("2.6.0+cu124", T4);
    script(&sandbox, "cuda/bin/nvcc", "echo 'Cuda compilation tools, release 11.8, V11.8.89'");
    assert_finds(&sandbox, "nvcc-for-another-cuda", "export CUDA_HOME=/usr/local/cuda-12.4");
    assert_eq!(run(&sandbox, &["doctor"]).code, Some(0));
}

#[test]
fn a_failing_or_hanging_nvidia_smi_leaves_the_gpus_unknown() {
    let mismatch = "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18";
    for (nvidia_smi, trouble) in [(mismatch, "version mismatch"), ("exec /bin/sleep 600", "gave no answer")] {
        let outcome = run(&project("2.6.0+cpu", nvidia_smi), &["doctor"]);
        assert_eq!(outcome.code, Some(0));
        assert!(outcome.stdout.contains(trouble), "{}", outcome.stdout);
    }
}

#[test]
fn a_teams_card_selects_on_the_environment() {
    let sandbox = project("2.6.0+cu124", T4);
    sandbox.write("torchmedic.toml", "card_folders = ['cards']\n");
    let card =
        "+++\ntitle = 'Ours'\nwhen = 'version(\"torch\") is older_than \"2.8\"'\n+++\n{{ install_torch() }}";
    sandbox.write("cards/ours.md", card);
    assert_finds(&sandbox, "ours", "torch==2.14.1+cu126");
}

#[test]
fn a_log_gets_the_environment_only_if_its_run_was_here() {
    let sandbox = project("2.6.0+cpu", RTX_5090);
    let log = cpu_build_log(&sandbox);
    assert!(advice_for(&sandbox, &log).contains("torch==2.7.1+cu128"));
    for elsewhere in [log.replace("train.py", "other.py"), log.replace("    raise Assert", "    raise Other")]
    {
        assert!(!advice_for(&sandbox, &elsewhere).contains("2.6.0"));
    }
}

#[test]
fn a_clusters_log_gets_the_packages_but_not_the_gpu() {
    let sandbox = project("2.6.0+cpu", RTX_5090);
    let log = cpu_build_log(&sandbox);
    let on_another_gpu = advice_for(&sandbox, &format!("Using Tesla V100-SXM2\n{log}"));
    script(&sandbox, "bin/sbatch", "");
    for advice in [on_another_gpu, advice_for(&sandbox, &log)] {
        assert!(advice.contains("torch==2.6.0+cu124") && !advice.contains("5090"), "{advice}");
    }
}

#[test]
fn nvidia_smi_is_asked_only_for_a_card_that_needs_it() {
    let sandbox = project("2.6.0+cpu", ": > asked");
    let log = cpu_build_log(&sandbox);
    let last_line = log.lines().last().unwrap();
    advice_for(&sandbox, &log.replace(last_line, "RuntimeError: Numpy is not available"));
    assert!(!sandbox.folder().join("asked").exists());
    advice_for(&sandbox, &log);
    assert!(sandbox.folder().join("asked").exists());
}

#[test]
fn run_knows_the_environment_of_its_command() {
    let sandbox = project("2.6.0+cpu", RTX_5090);
    let stderr = run(&sandbox, &["run", "--", ".venv/bin/python"]).stderr;
    assert!(stderr.contains("torch==2.7.1+cu128"), "{stderr}");
}

#[test]
fn a_log_from_elsewhere_gets_the_files_of_its_wandb_run() {
    let sandbox = project("2.6.0+cpu", RTX_5090);
    let run = "wandb/run-20260301_101500-a1b2c3d4";
    sandbox
        .write(format!("{run}/files/wandb-metadata.json"), r#"{"gpu": "Tesla V100", "cudaVersion": "12.2"}"#);
    sandbox.write(format!("{run}/files/requirements.txt"), "torch==2.11.0+cu128\n");
    let failure = "RuntimeError: CUDA error: no kernel image is available for execution on the device\n";
    let log = format!("wandb: Run data is saved locally in /scratch/{run}\n{failure}");
    assert!(advice_for(&sandbox, &log).contains("torch==2.11.0+cu126"));
    assert!(!advice_for(&sandbox, failure).contains("V100"));
}
