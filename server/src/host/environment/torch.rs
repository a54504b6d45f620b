//! What the installed torch was built for, by its own files.

use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem;
use pep440_rs::Version;

use super::packages::Packages;
use super::small_text;
use crate::base::pattern::pattern;
use crate::cards::{Build, Capability, releases};

/// The libraries that hold what `torch.cuda.get_arch_list()` returns.
const BINDINGS: [&str; 2] = ["lib/libtorch_python.so", "lib/torch_python.dll"];
const MAX_BINDINGS_BYTES: u64 = 256 << 20;
const MAX_LIST_BYTES: usize = 400;

pub(super) struct Torch {
    /// With its build, such as `2.6.0+cu124`, which the metadata of PyPI's wheels leaves out.
    pub(super) version: Version,
    pub(super) build: Option<Build>,
    pub(super) folder: PathBuf,
}

impl Torch {
    /// The first that Python would find.
    pub(super) fn read(sites: &[PathBuf], packages: &Packages) -> Option<Self> {
        let mut folders = sites.iter().map(|site| site.join("torch"));
        if let Some(torch) = folders.find_map(Self::in_folder) {
            return Some(torch);
        }
        // An editable install keeps its files elsewhere.
        let package = packages.get("torch")?;
        let version = package.version.clone();
        Some(Self { build: build_in(&version), version, folder: package.site().join("torch") })
    }

    pub(super) fn in_folder(folder: PathBuf) -> Option<Self> {
        let text = small_text(&folder.join("version.py"))?;
        let version: Version = assigned(&text, "__version__")?.parse().ok()?;
        let build = if let Some(cuda) = assigned(&text, "cuda") {
            build_for_cuda(cuda)
        } else if let Some(hip) = assigned(&text, "hip") {
            let release = hip.split('.').take(2).collect::<Vec<_>>().join(".");
            build_in(&version).or_else(|| Build::parse(&format!("rocm{release}")))
        } else if assigned(&text, "xpu").is_some() {
            Build::parse("xpu")
        } else {
            build_in(&version).or(Some(Build::cpu()))
        };
        Some(Self { version, build, folder })
    }

    /// Such as `sm_80` and `compute_90`: from the library, else from the table. Empty if neither knows.
    pub(super) fn architectures(&self) -> Vec<String> {
        let Some(build) = self.build.as_ref().filter(|build| build.cuda().is_some()) else {
            return Vec::new();
        };
        if let Some(listed) = BINDINGS.iter().find_map(|library| list_in(&self.folder.join(library))) {
            return listed;
        }
        // A build from source or from conda chooses its own.
        if build_in(&self.version).is_none() {
            return Vec::new();
        }
        let kernels = releases().kernels(build, &self.version.clone().without_local());
        kernels.iter().map(|capability| format!("sm_{}", capability.0)).collect()
    }
}

/// Whether one of these architectures has kernels for the GPU, or PTX from which its driver can make them.
pub(super) fn runs_on(architectures: &[String], gpu: Capability) -> bool {
    architectures.iter().any(|architecture| {
        let Some(parts) = pattern!(r"^(sm|compute)_(\d+)(a?)").captures(architecture) else { return false };
        let Ok(built_for) = parts[2].parse().map(Capability) else { return false };
        match (&parts[1], &parts[3]) {
            (_, "a") => gpu == built_for,
            ("sm", _) => gpu.runs(built_for),
            _ => gpu >= built_for,
        }
    })
}

/// The version that a package's `version.py` states.
pub(super) fn version_in(folder: &Path) -> Option<Version> {
    assigned(&small_text(&folder.join("version.py"))?, "__version__")?.parse().ok()
}

/// The build that a version's local part names.
pub(super) fn build_in(version: &Version) -> Option<Build> {
    Build::parse(version.to_string().split_once('+')?.1)
}

fn build_for_cuda(cuda: &str) -> Option<Build> {
    let mut numbers = cuda.split('.').map(str::parse);
    Some(Build::for_cuda(numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The string in a line such as `cuda: Optional[str] = '13.2'`.
fn assigned<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    let mut assignments = pattern!(r#"(?m)^(\w+)[^=\n]*= *['"]([^'"\n]+)['"]"#).captures_iter(source);
    Some(assignments.find(|parts| &parts[1] == name)?.get(2)?.as_str())
}

/// The longest run of architectures in a library. Other text may adjoin it.
fn list_in(library: &Path) -> Option<Vec<String>> {
    let about = fs::metadata(library).ok()?;
    if !about.is_file() || about.len() > MAX_BINDINGS_BYTES {
        return None;
    }
    let bytes = fs::read(library).ok()?;
    let list_at = |start: usize| {
        let text = String::from_utf8_lossy(&bytes[start..bytes.len().min(start + MAX_LIST_BYTES)]);
        let list = pattern!(r"^sm_\d{2,3}[af]?(?: (?:sm|compute)_\d{2,3}[af]?)+").find(&text)?;
        Some(list.as_str().split(' ').map(str::to_owned).collect::<Vec<_>>())
    };
    memmem::find_iter(&bytes, "sm_").filter_map(list_at).max_by_key(Vec::len)
}
