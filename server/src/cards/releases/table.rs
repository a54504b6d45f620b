//! `corpus/releases.toml`, and the questions that it answers.

use std::sync::LazyLock;

use pep440_rs::{Version, VersionSpecifiers};
use serde::Deserialize;

use super::{Build, Capability, Platform};
use crate::base::pattern;

/// The packages that are released with torch, in the same builds.
pub(crate) const COMPANIONS: [&str; 2] = ["torchvision", "torchaudio"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    pub(crate) date: String,
    pub(super) index: String,
    pub(super) last_for_intel_macs: Version,
    first_for_numpy_2: Version,
    first_for_numpy_2_on_windows: Version,
    pub(crate) first_torchaudio_for_any_minor_cuda: Version,
    late_companions: Vec<LateCompanion>,
    ml_packages: Vec<String>,
    drivers: Vec<Driver>,
    kernels: Vec<Kernels>,
    jetsons: Vec<Jetson>,
    gpus: Vec<GpuModel>,
    pub(super) releases: Vec<Release>,
}

/// One minor release, such as 2.4.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Release {
    pub(super) year: i32,
    pub(super) python: VersionSpecifiers,
    pub(super) pypi: Build,
    pub(super) builds: Vec<Build>,
    pub(crate) torchcodec: Option<VersionSpecifiers>,
    pub(super) versions: Vec<Versions>,
}

/// Versions that were made for each other.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Versions {
    pub(super) torch: Version,
    torchvision: Version,
    torchaudio: Version,
}

#[derive(Deserialize)]
struct LateCompanion {
    build: Build,
    name: String,
    first: Version,
}

#[derive(Deserialize)]
struct Driver {
    cuda: u32,
    driver: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Kernels {
    builds: Vec<Build>,
    #[serde(default = "VersionSpecifiers::empty")]
    torch: VersionSpecifiers,
    capabilities: Vec<Capability>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Jetson {
    capability: Capability,
    #[serde(default)]
    builds: Vec<Build>,
}

#[derive(Deserialize)]
struct GpuModel {
    name: String,
    capability: Capability,
}

pub(crate) fn releases() -> &'static Table {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../../corpus/releases.toml")).expect("a test reads this table")
    });
    &TABLE
}

impl Table {
    pub(crate) fn release_of(&self, torch: &Version) -> Option<&Release> {
        self.releases.iter().find(|release| is_same_series(&release.versions[0].torch, torch))
    }

    pub(crate) fn is_newer_than_all(&self, torch: &Version) -> bool {
        let mut all = self.releases.iter().flat_map(|release| &release.versions);
        self.release_of(torch).is_none() && all.all(|versions| versions.torch < *torch)
    }

    /// Whether this version of a companion was released for other versions of torch only.
    pub(crate) fn is_for_another_torch(&self, companion: &str, version: &Version, torch: &Version) -> bool {
        let is_its_release = |release: &Release| {
            release.versions[0].of(companion).is_some_and(|paired| is_same_series(paired, version))
        };
        let Some(release) = self.release_of(torch) else { return false };
        !is_its_release(release) && self.releases.iter().any(is_its_release)
    }

    /// The version of a companion to install with this torch.
    pub(super) fn paired<'a>(
        &'a self,
        companion: &str,
        versions: &'a Versions,
        build: &Build,
    ) -> Option<&'a Version> {
        let paired = versions.of(companion)?;
        let late = self.late_companions.iter().find(|late| late.name == companion && late.build == *build);
        Some(late.map_or(paired, |late| Ord::max(paired, &late.first)))
    }

    pub(crate) fn least_driver(&self, build: &Build) -> Option<u32> {
        let major = build.cuda_major()?;
        self.drivers.iter().find(|row| row.cuda == major).map(|row| row.driver)
    }

    /// The newest major version of CUDA that a driver runs; 0 if it is older than the table.
    pub(super) fn cuda_of_driver(&self, driver: u32) -> u32 {
        self.drivers.iter().filter(|row| row.driver <= driver).map(|row| row.cuda).max().unwrap_or(0)
    }

    /// Empty for a build that the table does not know.
    pub(crate) fn kernels(&self, build: &Build, torch: &Version) -> &[Capability] {
        let row = self.kernels.iter().find(|row| row.builds.contains(build) && row.torch.contains(torch));
        row.map_or(&[], |row| &row.capabilities)
    }

    pub(super) fn supports(&self, build: &Build, torch: &Version, gpu: Capability) -> bool {
        match self.jetsons.iter().find(|jetson| jetson.capability == gpu) {
            Some(jetson) => jetson.builds.contains(build),
            None => self.kernels(build, torch).iter().any(|&kernels| gpu.runs(kernels)),
        }
    }

    pub(crate) fn is_jetson(&self, gpu: Capability) -> bool {
        self.jetsons.iter().any(|jetson| jetson.capability == gpu)
    }

    pub(super) fn is_newer_than_all_kernels(&self, gpu: Capability) -> bool {
        let mut all = self.kernels.iter().flat_map(|row| &row.capabilities);
        all.all(|kernels| kernels.generation() < gpu.generation())
    }

    pub(crate) fn capability_of(&self, gpu_name: &str) -> Option<Capability> {
        let is_named =
            |model: &&GpuModel| pattern::compile(&model.name).is_ok_and(|name| name.is_match(gpu_name));
        self.gpus.iter().find(is_named).map(|model| model.capability)
    }

    pub(crate) fn first_for_numpy_2(&self, platform: Platform) -> &Version {
        match platform {
            Platform::Windows => &self.first_for_numpy_2_on_windows,
            Platform::Linux | Platform::Macos => &self.first_for_numpy_2,
        }
    }

    pub(crate) fn is_ml_package(&self, name: &str) -> bool {
        self.ml_packages.iter().any(|listed| match listed.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == listed,
        })
    }
}

impl Versions {
    fn of(&self, package: &str) -> Option<&Version> {
        match package {
            "torch" => Some(&self.torch),
            "torchvision" => Some(&self.torchvision),
            "torchaudio" => Some(&self.torchaudio),
            _ => None,
        }
    }
}

fn is_same_series(one: &Version, other: &Version) -> bool {
    one.release().iter().take(2).eq(other.release().iter().take(2))
}
