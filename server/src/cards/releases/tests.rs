use serde_json::{Value, json};

use super::{Capability, releases};
use crate::base::facts::{Facts, Origin};
use crate::cards::{self, Values};

const INDEX: &str = "--index-url https://download.pytorch.org/whl";

fn render(origin: Origin, known: Value, call: &str) -> String {
    let mut facts = Facts::default();
    for (name, fact) in known.as_object().unwrap() {
        facts.set(origin, name, fact);
    }
    let card = cards::parse("card", &format!("+++\ntitle = 'Card'\n+++\n{{{{ {call} }}}}")).unwrap();
    cards::fill(&card, &Values::new(), &facts).unwrap()
}

#[track_caller]
fn check(environment: Value, call: &str, expected: &[&str]) {
    let advice = render(Origin::Environment, environment, call);
    for piece in expected {
        assert!(advice.contains(piece), "{piece:?} is not in:\n{advice}");
    }
}

fn linux(torch: &str, capability: u32, driver: &str) -> Value {
    json!({
        "platform": "linux", "python": "3.11.7", "packages": {"torch": torch},
        "capability": capability, "driver": driver,
    })
}

fn with(mut facts: Value, more: Value) -> Value {
    facts.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    facts
}

#[test]
fn the_table_is_in_order_and_describes_every_cuda_build() {
    let versions: Vec<_> = releases().releases.iter().flat_map(|release| &release.versions).collect();
    assert!(versions.is_sorted_by_key(|versions| &versions.torch));
    for release in &releases().releases {
        for build in release.builds.iter().filter(|build| build.family() == "cuda") {
            assert!(releases().least_driver(build).is_some(), "{build}");
            assert!(!releases().kernels(build, &release.versions[0].torch).is_empty(), "{build}");
        }
    }
}

#[test]
fn a_gpu_is_known_by_its_name() {
    for (name, capability) in [
        ("NVIDIA GeForce RTX 5070 Ti", Some(120)),
        ("NVIDIA RTX 5000 Ada Generation", Some(89)),
        ("Quadro RTX 5000", Some(75)),
        ("NVIDIA RTX A5000", Some(86)),
        ("NVIDIA A100-SXM4-80GB", Some(80)),
        ("NVIDIA A10G", Some(86)),
        ("Tesla V100S-PCIE-32GB", Some(70)),
        ("AMD Instinct MI300X", None),
    ] {
        assert_eq!(releases().capability_of(name), capability.map(Capability), "{name}");
    }
}

#[test]
fn a_new_gpu_gets_the_nearest_release_that_runs_on_it() {
    let facts = linux("2.4.0+cu121", 120, "575.51");
    let facts = with(facts, json!({"packages": {"torch": "2.4.0+cu121", "torchvision": "0.19.0"}}));
    let command = format!("pip install torch==2.7.1+cu128 torchvision==0.22.1+cu128 {INDEX}/cu128\n");
    check(facts, "install_torch(keep=true)", &[&command, "from 2.4.0 to 2.7.1"]);
}

#[test]
fn an_old_gpu_or_driver_keeps_its_release_if_another_build_will_do() {
    check(linux("2.11.0+cu130", 70, "580.65"), "install_torch(keep=true)", &["torch==2.11.0+cu126 "]);
    check(linux("2.11.0+cu130", 120, "575.51"), "install_torch(keep=true)", &["torch==2.11.0+cu128 "]);
    check(linux("2.16.0+cu132", 86, "550.54"), "install_torch(keep=true)", &["torch==2.14.1+cu126 "]);
    check(linux("2.16.0+cu132", 37, "470.82"), "install_torch(keep=true)", &["torch==2.7.1+cu118 "]);
}

#[test]
fn pypi_serves_where_it_has_the_build() {
    check(linux("2.4.0+cu121", 90, "580.65"), "install_torch()", &["pip install torch==2.16.0\n"]);
    let windows = with(linux("2.4.0+cu121", 90, "580.65"), json!({"platform": "windows"}));
    check(windows, "install_torch()", &[&format!("torch==2.16.0+cu132 {INDEX}/cu132")]);
    let intel_mac = json!({"platform": "macos", "machine": "x86_64", "packages": {"torch": "2.0.1"}});
    check(intel_mac, "install_torch()", &["pip install torch==2.2.2\n"]);
}

#[test]
fn an_upgrade_respects_the_python_and_the_kind_of_build() {
    let old_python = with(linux("2.0.1+cu118", 86, "580.65"), json!({"python": "3.8.18"}));
    check(old_python.clone(), "install_torch()", &["torch==2.4.1"]);
    check(old_python, "install_torch(at_least='2.6')", &["No such build exists for Python 3.8.18"]);
    check(json!({"packages": {"torch": "2.4.0+cpu"}}), "install_torch()", &["torch==2.16.0+cpu"]);
    check(json!({"packages": {"torch": "2.4.0+rocm6.1"}}), "install_torch()", &["/whl/rocm7.14"]);
}

#[test]
fn unknown_hardware_is_not_asked_for_more_than_it_has_shown() {
    let from_log = |torch| render(Origin::Log, json!({"packages": {"torch": torch}}), "install_torch()");
    assert!(from_log("2.4.0+cu121").contains("torch==2.14.1+cu126 torchvision==0.29.1+cu126"));
    assert!(from_log("2.7.0+cu128").contains("torch==2.11.0+cu128"));
}

#[test]
fn with_no_facts_it_says_what_the_build_needs() {
    check(
        json!({}),
        "install_torch(at_least='2.6')",
        &[
            &format!("python -m pip install --upgrade \"torch>=2.6\" torchvision {INDEX}/cu132\n"),
            "GPU and driver are unknown here: `cu132` needs NVIDIA driver 580 or later",
            "use `cu126`, up to PyTorch 2.14.1",
        ],
    );
    check(json!({}), "install_torch(capability=120)", &["/cu132", "use `cu128`, up to PyTorch 2.11.0"]);
    check(json!({"gpu": "Tesla V100"}), "install_torch()", &["/cu126", "`cu126` ends at PyTorch 2.14.1"]);
    check(json!({}), "install_torch(capability=missing, driver_cuda='11.4')", &["/cu118"]);
}

#[test]
fn where_nothing_fits_it_names_the_obstacle() {
    let keep = "install_torch(keep=true)";
    check(linux("2.4.0+cu118", 120, "470.82"), keep, &["update the NVIDIA driver to 525", "2.7.1+cu128"]);
    check(linux("2.4.0+cu121", 35, "470.82"), keep, &["compute capability 3.5. Run on the CPU"]);
    check(linux("2.4.0+cu121", 72, "470.82"), keep, &["Jetson"]);
    check(linux("2.4.0+cu121", 140, "620.1"), keep, &["14.0 is newer than torchmedic's table"]);
    check(linux("3.1.0+cu140", 90, "620.1"), keep, &["PyTorch 3.1.0 is newer than torchmedic's table"]);
    check(linux("2.4.0+cu121", 70, "580.65"), "install_torch(at_least='2.15')", &["can run here is 2.14.1"]);
    let mixed = json!({"gpus": [{"capability": 120}, {"capability": 61}]});
    check(with(linux("2.4.0+cu121", 120, "580.65"), mixed), keep, &["hide the oldest", "2.7.1+cu128"]);
}

#[test]
fn companions_follow_torch() {
    let packages = json!({"torch": "2.16.0+cu132", "torchvision": "0.17.2", "torchaudio": "2.11.1+cu132"});
    let one_is_wrong = json!({"packages": packages, "mismatched_companions": [{"package": "torchvision"}]});
    let facts = with(linux("", 86, "580.65"), one_is_wrong);
    check(facts, "install_torch(keep=true)", &["install torch==2.16.0 torchvision==0.29.2\n"]);
    let in_comfyui =
        json!({"application": "ComfyUI", "packages": {"torch": "2.5.1+cu124"}, "capability": 120});
    assert!(render(Origin::Log, in_comfyui, "install_torch(keep=true)").contains("torchaudio==2.7.1+cu128"));
    let packages = json!({"torch": "2.8.0+cu128", "torchaudio": "2.11.0", "torchcodec": "1.0.0"});
    let facts = with(linux("", 86, "580.65"), json!({"packages": packages}));
    check(
        facts,
        "install_torch(keep=true)",
        &["install torch==2.8.0 torchaudio==2.8.0 \"torchcodec>=0.6,<0.8\"\n"],
    );
    let facts = json!({"packages": {"torch": "2.13.0+cu132", "torchaudio": "2.11.0+cu130"}});
    check(facts, "install_torch(keep=true)", &["torch==2.13.0 torchaudio==2.11.1+cu132"]);
}

#[test]
fn conda_keeps_or_hands_over_what_it_installed() {
    let conda = json!({"conda": "mamba", "conda_packages": ["torch", "numpy", "cpuonly"]});
    let conda = with(linux("2.5.1+cpu", 86, "550.54"), conda);
    let replace = "install_torch(keep=true, build='cuda')";
    check(
        conda.clone(),
        replace,
        &["mamba remove --force cpuonly pytorch\npython -m pip install torch==2.5.1+cu124"],
    );
    check(conda.clone(), "install('numpy<2')", &["mamba install \"numpy<2\""]);
    check(conda.clone(), "install('numpy', upgrade=true)", &["mamba update numpy"]);
    check(conda.clone(), "install('peft')", &["python -m pip install peft"]);
    let forge = with(conda, json!({"conda_channel": "conda-forge"}));
    check(forge, replace, &["mamba install -c conda-forge \"pytorch=*=cuda*\" \"cuda-version>=12.4,<13\""]);
}

#[test]
fn commands_name_the_installer_and_the_environment() {
    let inactive = json!({"active": false, "interpreter": "/my env/bin/python"});
    check(inactive.clone(), "install('peft')", &["'/my env/bin/python' -m pip install peft"]);
    let uv = with(inactive, json!({"installer": "uv"}));
    check(uv, "uninstall('a', 'b')", &["uv pip uninstall --python '/my env/bin/python' a b"]);
    let embedded = json!({"kind": "embedded", "platform": "windows"});
    check(
        embedded,
        "install('x', rebuild=true)",
        &[r".\python_embeded\python.exe -m pip install --force-reinstall"],
    );
}

#[test]
fn a_word_from_a_log_cannot_become_a_command() {
    for word in ["a; rm -r b", "$(b)", "a\" b", "<b>", "[a](b)"] {
        let advice = render(Origin::Log, json!({"word": word}), "install(log.word)");
        assert_eq!(advice, "python -m pip install PACKAGE");
    }
}

#[test]
fn a_capture_hides_the_function_of_its_name() {
    let text = "+++\ntitle = 'Card'\nextract = ['v(?<version>.)']\n+++\n{{ version | default('none') }}";
    let card = cards::parse("card", text).unwrap();
    assert_eq!(cards::fill(&card, &Values::new(), &Facts::default()).unwrap(), "none");
}
