//! What the facts tell of the reader's installation and machine. Any part may be unknown.

use minijinja::{State, Value};
use pep440_rs::Version;
use serde::Serialize;

use super::{Build, Capability, releases};

/// The origins that can know of the installation, most trusted first.
const ORIGINS: [&str; 4] = ["environment", "run_files", "log", "frames"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Platform {
    Linux,
    Windows,
    Macos,
}

#[derive(Clone, Default)]
pub(super) struct Setup {
    pub(super) platform: Option<Platform>,
    pub(super) is_arm: Option<bool>,
    pub(super) python: Option<Version>,
    /// Without its local part.
    pub(super) torch: Option<Version>,
    pub(super) build: Option<Build>,
    /// Empty if unknown.
    pub(super) gpus: Vec<Capability>,
    /// The newest major version of CUDA that the driver runs.
    pub(super) driver_cuda: Option<u32>,
}

impl Setup {
    pub(super) fn read(state: &State) -> Self {
        let torch = installed_version(state, "torch").and_then(|version| version.parse::<Version>().ok());
        let local_part =
            torch.as_ref().and_then(|torch| Some(torch.to_string().split_once('+')?.1.to_owned()));
        let driver = text(state, "driver").and_then(|driver| major_of(&driver));
        let driver_cuda = text(state, "driver_cuda").and_then(|cuda| major_of(&cuda));
        Self {
            platform: platform(state),
            is_arm: text(state, "machine").map(|machine| ["aarch64", "arm64"].contains(&machine.as_str())),
            python: text(state, "python").and_then(|python| python.parse().ok()),
            torch: torch.map(Version::without_local),
            build: text(state, "build").or(local_part).and_then(|tag| Build::parse(&tag)),
            gpus: gpus(state),
            driver_cuda: driver.map(|driver| releases().cuda_of_driver(driver)).or(driver_cuda),
        }
    }
}

/// The most trusted fact of this name.
pub(super) fn fact(state: &State, name: &str) -> Option<Value> {
    ORIGINS.iter().find_map(|origin| field(&state.lookup(origin)?, name))
}

pub(super) fn text(state: &State, name: &str) -> Option<String> {
    fact(state, name).map(|value| value.to_string())
}

pub(super) fn installed_version(state: &State, package: &str) -> Option<String> {
    let name = package.to_lowercase().replace(['_', '.'], "-");
    let in_origin = |origin: &&str| field(&field(&state.lookup(origin)?, "packages")?, &name);
    ORIGINS.iter().find_map(in_origin).map(|version| version.to_string())
}

pub(super) fn field(map: &Value, name: &str) -> Option<Value> {
    map.get_attr(name).ok().filter(|value| !value.is_undefined())
}

pub(super) fn major_of(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

pub(super) fn capability(value: &Value) -> Option<Capability> {
    Some(Capability(value.as_i64()?.try_into().ok()?))
}

fn platform(state: &State) -> Option<Platform> {
    match text(state, "platform")?.as_str() {
        "linux" => Some(Platform::Linux),
        "windows" => Some(Platform::Windows),
        "macos" => Some(Platform::Macos),
        _ => None,
    }
}

fn gpus(state: &State) -> Vec<Capability> {
    if let Some(listed) = fact(state, "gpus").and_then(|gpus| gpus.try_iter().ok()) {
        return listed.filter_map(|gpu| capability(&field(&gpu, "capability")?)).collect();
    }
    let stated = fact(state, "capability").as_ref().and_then(capability);
    stated.or_else(|| releases().capability_of(&text(state, "gpu")?)).into_iter().collect()
}
