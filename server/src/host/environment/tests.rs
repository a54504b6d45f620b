use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Environment, Gpus, locate};
use crate::base::facts::Origin;

const SITE: &str = "lib/python3.11/site-packages";

/// An environment of a few files.
struct Sketch {
    folder: TempDir,
    site: &'static str,
}

impl Sketch {
    fn new(site: &'static str) -> Self {
        Self { folder: TempDir::new().unwrap(), site }
    }

    fn venv() -> Self {
        Self::new(SITE).file("pyvenv.cfg", "home = /usr/bin\nversion = 3.11.7\n")
    }

    fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn site_file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        let path = format!("{}/{path}", self.site);
        self.file(&path, content)
    }

    fn package(self, name: &str, version: &str, requirements: &[&str]) -> Self {
        let lines: String = requirements.iter().map(|line| format!("Requires-Dist: {line}\n")).collect();
        let metadata =
            format!("Name: {name}\nVersion: {version}\n{lines}\nRequires-Dist: in-the-description\n");
        self.site_file(&format!("{name}-{version}.dist-info/METADATA"), metadata)
    }

    /// As from PyPI: only `version.py` names the build.
    fn built(self, name: &str, version: &str, build: &str) -> Self {
        let cuda = match build.strip_prefix("cu") {
            Some(digits) => format!("'{}.{}'", &digits[..2], &digits[2..]),
            None => "None".to_owned(),
        };
        let source = format!("__version__ = '{version}+{build}'\ncuda: Optional[str] = {cuda}\n");
        self.package(name, version, &[]).site_file(&format!("{name}/version.py"), source)
    }

    fn read(&self) -> Environment {
        Environment::read(locate::named(self.folder.path()).unwrap())
    }

    fn facts(&self) -> Value {
        Value::from_iter(
            self.read().facts().of(Origin::Environment).map(|(name, fact)| (name.clone(), fact.clone())),
        )
    }

    fn unsupported_gpu(&self, rows: &str) -> Option<String> {
        let facts = self.read().gpu_facts(&Gpus::in_rows(rows));
        facts.get(Origin::Environment, "unsupported_gpu").map(|gpu| gpu["name"].as_str().unwrap().to_owned())
    }
}

fn column(list: &Value, name: &str) -> Value {
    list.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn each_kind_of_environment_is_read() {
    let uv = Sketch::new(SITE).file("pyvenv.cfg", "uv = 0.9.0\nversion_info = 3.11.2\n");
    let windows = Sketch::new("Lib/site-packages").file("pyvenv.cfg", "\u{feff}version = 3.10.6\r\n");
    let embedded = Sketch::new("python_embeded/Lib/site-packages").file("python_embeded/python312._pth", "");
    for (sketch, expected) in [
        (Sketch::venv(), ["venv", "pip", "3.11.7"]),
        (uv, ["venv", "uv", "3.11.2"]),
        (windows.file("Scripts/python.exe", ""), ["venv", "pip", "3.10.6"]),
        (Sketch::new(SITE).file("conda-meta/python-3.11.9-h1_0.json", "{}"), ["conda", "pip", "3.11.9"]),
        (embedded.file("python_embeded/python.exe", ""), ["embedded", "pip", "3.12"]),
        (
            Sketch::new("local/lib/python3.9/dist-packages").file("lib/python3.9/os.py", ""),
            ["system", "pip", "3.9"],
        ),
    ] {
        let facts = sketch.built("torch", "2.4.1", "cu121").facts();
        assert_eq!(["kind", "installer", "python"].map(|name| facts[name].as_str().unwrap()), expected);
        assert_eq!((&facts["packages"]["torch"], &facts["cuda"]), (&json!("2.4.1+cu121"), &json!("12.1")));
    }
}

#[test]
fn a_file_leads_to_its_environment_and_a_plain_folder_to_none() {
    let sketch = Sketch::venv().built("torch", "2.4.1", "cpu");
    let root = sketch.read().layout.root;
    assert_eq!(locate::holding(&root.join(SITE).join("torch/version.py")).unwrap().root, root);
    assert!(locate::named(&root.join("lib")).is_none());
    assert!(locate::holding(Path::new("/nowhere/lib/python3.11/site-packages/torch/nn.py")).is_none());
}

#[test]
fn a_venv_may_see_the_packages_of_its_base() {
    let base = Sketch::new(SITE).built("torch", "2.4.1", "cpu").package("numpy", "1.26.4", &[]);
    let settings =
        format!("home = {}/bin\ninclude-system-site-packages = true\n", base.folder.path().display());
    let facts = Sketch::new(SITE).file("pyvenv.cfg", settings).package("numpy", "2.1.0", &[]).facts();
    assert_eq!(facts["packages"]["torch"], "2.4.1+cpu");
    assert_eq!(facts["packages"]["numpy"], "2.1.0");
}

#[test]
fn requirements_count_where_their_markers_hold() {
    let requirements = [
        "tokenizers (<0.20,>=0.19)",
        "regex",
        "tqdm>=5",
        "colorama; platform_system == 'Plan9'",
        "tomli; python_version < '3.11'",
        "jax; extra == 'flax'",
    ];
    let sketch = Sketch::venv().package("transformers", "4.44.0", &requirements).package("tqdm", "4.0", &[]);
    let sketch =
        sketch.package("tokenizers", "0.21.0", &[]).package("vllm", "0.5.0", &["tokenizers>=0.19.1"]);
    let facts = sketch.package("flask", "3.0", &["werkzeug"]).facts();
    assert_eq!(
        column(&facts["conflicts"], "repair"),
        json!([["tokenizers>=0.19,<0.20,>=0.19.1"], ["regex"]])
    );
}

#[test]
fn a_repair_leaves_torch_alone_and_frees_rivals() {
    let sketch =
        Sketch::venv().built("torch", "2.6.0", "cu124").package("xformers", "0.0.28", &["torch==2.4.1"]);
    let sketch = sketch.package("numba", "0.58", &["numpy<1.27"]).package("scipy", "1.18", &["numpy>=2"]);
    let facts = sketch.package("numpy", "2.1.0", &[]).facts();
    assert_eq!(
        column(&facts["conflicts"], "repair"),
        json!([["numba", "scipy"], ["xformers", "torch==2.6.0"]])
    );
}

#[test]
fn companions_must_share_torchs_release_and_cuda() {
    for (torch, companion, built_for) in [
        (["2.6.0", "cu124"], ["torchvision", "0.21.0", "cu126"], None),
        (["2.6.0", "cu124"], ["torchvision", "0.20.1", "cu124"], Some("another torch")),
        (["2.6.0", "cu124"], ["torchvision", "0.21.0", "cu118"], Some("CUDA 11.8")),
        (["2.6.0", "cu124"], ["torchvision", "0.21.0", "cpu"], Some("the CPU")),
        (["2.6.0", "cpu"], ["torchvision", "0.21.0", "cu124"], Some("CUDA 12.4")),
        (["2.6.0", "cu124"], ["torchaudio", "2.6.0", "cpu"], None),
        (["2.6.0", "cu124"], ["torchaudio", "2.6.0", "cu126"], Some("CUDA 12.6")),
        (["2.9.1", "cu130"], ["torchaudio", "2.11.0", "cu130"], Some("another torch")),
        (["2.14.1", "cu130"], ["torchaudio", "2.11.1", "cu132"], None),
        (["2.16.0", "cu132"], ["torchvision", "0.29.1", "cu130"], None),
        (["2.8.0", "cu128"], ["torchcodec", "1.0.0", "cpu"], Some("another torch")),
        (["2.6.0a0", "cu126"], ["torchvision", "0.20.0a0", "cu126"], None),
    ] {
        let sketch = Sketch::venv().built("torch", torch[0], torch[1]);
        let facts = sketch.built(companion[0], companion[1], companion[2]).facts();
        assert_eq!(
            facts["mismatched_companions"][0]["built_for"].as_str(),
            built_for,
            "{torch:?} {companion:?}"
        );
    }
}

#[test]
fn an_extension_names_its_target_in_its_version_or_address() {
    let address = r#"{"url": "https://example.org/flash_attn-2.7.4%2Bcu12torch2.5cxx11abiFALSE-cp311-cp311-linux_x86_64.whl"}"#;
    let sketch = Sketch::venv().built("torch", "2.10.0", "cu128").package("flash_attn", "2.7.4", &[]);
    let facts = sketch
        .site_file("flash_attn-2.7.4.dist-info/direct_url.json", address)
        .package("pyg_lib", "0.5.0+pt210cu128", &[])
        .package("sageattention", "2.2.0+cu128torch2.9.0andhigher.post4", &[])
        .package("torch_scatter", "2.1.2+pt210cu130", &[])
        .facts();
    assert_eq!(column(&facts["mismatched_extensions"], "built_for"), json!(["torch 2.5", "CUDA 13"]));
}

#[test]
fn a_second_torch_is_found() {
    let one = || Sketch::venv().built("torch", "2.6.0", "cu124");
    assert_eq!(one().facts()["other_torch"], Value::Null);
    assert_eq!(one().package("torch", "2.4.1", &[]).facts()["other_torch"]["fate"], "overwritten");
    let conda = |installer| {
        let sketch = one().file("conda-meta/pytorch-2.5.1-cpu_0.json", "{}");
        sketch.site_file("torch-2.6.0.dist-info/INSTALLER", installer).facts()
    };
    assert_eq!(conda("pip\n")["other_torch"]["fate"], "overwritten_by_pip");
    assert_eq!(conda("conda")["other_torch"], Value::Null);
}

#[test]
fn the_library_tells_the_architectures_before_the_table() {
    let rows = "RTX 5090, 580.65.06, 32607, 12.0\nTesla V100, 580.65.06, 16384, 7.0\n";
    let sketch = Sketch::venv().built("torch", "2.6.0", "cu124");
    assert_eq!(sketch.unsupported_gpu(rows).unwrap(), "RTX 5090");
    let sketch =
        sketch.site_file("torch/lib/libtorch_python.so", "\0sm_90\0textsm_75 sm_90a compute_90more\0");
    assert_eq!(sketch.unsupported_gpu(rows).unwrap(), "Tesla V100");
    assert_eq!(sketch.unsupported_gpu("Tesla T4, 470.82, 15360 MiB"), None);
}

#[test]
fn the_kernel_names_driver_and_gpus() {
    let version = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15  Tue Mar  5 22:23:56 UTC 2024\n";
    let machine = Sketch::new("").file("proc/driver/nvidia/version", version);
    let machine = machine.file("proc/driver/nvidia/gpus/0/information", "Model: \t\t Tesla T4\nIRQ: 33\n");
    assert_eq!(
        Gpus::in_kernel_files(machine.folder.path()),
        Gpus::in_rows("Tesla T4, 550.54.15, [N/A], 7.5")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_files_cost_only_their_own_facts(
        damage in "(Requires-Dist: |__version__ = |cuda = |version = |sm_|[a-z]{1,4}|[0-9]{1,12}|[-+.,;<=>'\"( \n]|é){0,30}",
    ) {
        let sketch = Sketch::new(SITE).file("pyvenv.cfg", &damage).package("numpy", "2.1.0", &[]);
        let sketch = ["torch/version.py", "torch/lib/libtorch_python.so", "torch-2.0.dist-info/METADATA"]
            .iter()
            .fold(sketch, |sketch, file| sketch.site_file(file, &damage));
        prop_assert_eq!(&sketch.facts()["packages"]["numpy"], "2.1.0");
        prop_assert_eq!(sketch.unsupported_gpu(&damage), None);
    }
}
