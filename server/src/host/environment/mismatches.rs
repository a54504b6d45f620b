//! Compiled packages that were built for another torch, or for another CUDA, than the installed one.

use pep440_rs::Version;
use serde::Serialize;

use super::Environment;
use super::conflicts::Conflict;
use super::layout::series;
use super::packages::Package;
use super::small_text;
use super::torch::{self, Torch};
use crate::base::pattern::pattern;
use crate::cards::{Build, COMPANIONS, releases};

#[derive(Serialize)]
pub(super) struct Mismatch {
    pub(super) package: String,
    version: String,
    /// Such as `torch 2.5`, `CUDA 11.8` or `the CPU`.
    built_for: String,
}

/// Those that the table of releases can pair with torch.
pub(super) fn companions(environment: &Environment, conflicts: &[Conflict]) -> Vec<Mismatch> {
    let Some(torch) = &environment.torch else { return Vec::new() };
    let mut mismatches = Vec::new();
    for name in COMPANIONS.into_iter().chain(["torchcodec"]) {
        let Some(version) = environment.version_of(name) else { continue };
        let declared =
            conflicts.iter().find(|conflict| conflict.package == name && conflict.required == "torch");
        let built_for = declared
            .map(|conflict| conflict.requires.replace("torch==", "torch "))
            .or_else(|| is_for_another_torch(name, &version, torch).then(|| "another torch".to_owned()))
            .or_else(|| another_build(name, &version, torch));
        if let Some(built_for) = built_for {
            mismatches.push(Mismatch { package: name.to_owned(), version: version.to_string(), built_for });
        }
    }
    mismatches
}

/// Those whose version, address or build record names a torch or a CUDA.
pub(super) fn extensions(environment: &Environment) -> Vec<Mismatch> {
    let Some(torch) = &environment.torch else { return Vec::new() };
    let mismatch = |package: &Package| {
        Some(Mismatch {
            built_for: differing_target(&build_label(package)?, torch)?,
            package: package.name.clone(),
            version: package.version.to_string(),
        })
    };
    environment.packages.iter().filter_map(mismatch).collect()
}

/// Nightly and vendors' builds are paired in ways that the table does not know.
fn is_for_another_torch(name: &str, version: &Version, torch: &Torch) -> bool {
    if version.any_prerelease() || torch.version.any_prerelease() {
        return false;
    }
    if name != "torchcodec" {
        return releases().is_for_another_torch(name, version, &torch.version);
    }
    let paired = releases().release_of(&torch.version).and_then(|release| release.torchcodec.as_ref());
    paired.is_some_and(|range| !range.contains(&version.clone().without_local()))
}

fn another_build(name: &str, version: &Version, torch: &Torch) -> Option<String> {
    let (own, torchs) = (torch::build_in(version)?, torch.build.as_ref()?);
    let fits = match name {
        // torchvision's CPU build has no operators, such as `nms`, for tensors on a GPU.
        "torchvision" if own.is_cpu() => torchs.is_cpu(),
        _ if own.is_cpu() => true,
        "torchaudio" if *version < releases().first_torchaudio_for_any_minor_cuda && own.cuda().is_some() => {
            own == *torchs
        }
        _ => own.family() == torchs.family() && own.cuda_major() == torchs.cuda_major(),
    };
    if fits { None } else { Some(described(&own)) }
}

fn described(build: &Build) -> String {
    match build.cuda() {
        Some(cuda) => format!("CUDA {cuda}"),
        None if build.is_cpu() => "the CPU".to_owned(),
        None => build.to_string(),
    }
}

/// Text such as `cu12torch2.5cxx11abi` (flash-attn), `pt24cu121` (PyG) or `torch2.5.1+cu121` (xFormers).
fn build_label(package: &Package) -> Option<String> {
    if package.name == "xformers" {
        let record: serde_json::Value =
            serde_json::from_str(&small_text(&package.site().join("xformers/cpp_lib.json"))?).ok()?;
        // Later releases use torch's stable interface, and declare a range.
        let is_pinned = package.requirements().iter().any(|needed| needed.to_string().starts_with("torch=="));
        return is_pinned.then_some(format!("torch{}", record["version"]["torch"].as_str()?));
    }
    if package.version.is_local() {
        return Some(package.version.to_string().split_once('+')?.1.to_owned());
    }
    // A wheel from a release page may name its target in its file's name alone.
    let origin = package.metadata_file("direct_url.json")?;
    Some(pattern!(r#"(?:\+|%2B)([\w.]+)-[^/"]*\.whl"#).captures(&origin)?[1].to_owned())
}

fn differing_target(label: &str, torch: &Torch) -> Option<String> {
    let target = pattern!(r"torch([12])\.(\d+)|pt([12])\.?(\d\d?)").captures(label)?;
    let (_, [major, minor]) = target.extract();
    let built_for: Version = format!("{major}.{minor}").parse().ok()?;
    let is_a_lower_bound = label.contains("andhigher") && built_for <= torch.version;
    if series(&built_for) != series(&torch.version) && !is_a_lower_bound {
        return Some(format!("torch {built_for}"));
    }
    let cuda: u32 = pattern!(r"cu(1\d)").captures(label)?[1].parse().ok()?;
    let fits = torch.build.as_ref()?.cuda_major() == Some(cuda);
    if fits { None } else { Some(format!("CUDA {cuda}")) }
}
