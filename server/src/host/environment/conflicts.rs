//! Requirements of the ML packages that the environment does not meet.

use pep440_rs::{Version, VersionSpecifier};
use pep508_rs::{MarkerEnvironment, MarkerEnvironmentBuilder, VersionOrUrl};
use serde::Serialize;

use super::Environment;
use super::layout::series;
use super::packages::Package;
use crate::cards::{Platform, releases};

#[derive(Serialize)]
pub(super) struct Conflict {
    pub(super) package: String,
    version: String,
    /// Such as `tokenizers>=0.22,<0.23`.
    pub(super) requires: String,
    pub(super) required: String,
    /// Unset if it is missing.
    installed: Option<String>,
    /// What to ask the installer for.
    pub(super) repair: Vec<String>,
}

/// One requirement whose markers hold here.
struct Need<'a> {
    package: &'a Package,
    name: String,
    range: Vec<VersionSpecifier>,
}

pub(super) fn conflicts(environment: &Environment) -> Vec<Conflict> {
    let needs = needs(environment);
    let unmet = needs.iter().filter(|need| is_unmet(need, environment));
    let conflict = |need: &Need| Conflict {
        package: need.package.name.clone(),
        version: need.package.version.to_string(),
        requires: requirement(&need.name, &need.range),
        required: need.name.clone(),
        installed: environment.version_of(&need.name).map(|version| version.to_string()),
        repair: repair(need, &needs, environment),
    };
    unmet.map(conflict).collect()
}

fn needs(environment: &Environment) -> Vec<Need<'_>> {
    let Some(markers) = markers(environment) else { return Vec::new() };
    let mut needs = Vec::new();
    for package in environment.packages.iter().filter(|package| releases().is_ml_package(&package.name)) {
        for requirement in package.requirements() {
            let range = match &requirement.version_or_url {
                Some(VersionOrUrl::VersionSpecifier(range)) => range.to_vec(),
                Some(VersionOrUrl::Url(_)) | None => Vec::new(),
            };
            if requirement.evaluate_markers(&markers, &[]) {
                needs.push(Need { package, name: requirement.name.to_string(), range });
            }
        }
    }
    needs
}

fn is_unmet(need: &Need, environment: &Environment) -> bool {
    // conda solves by its own metadata, which may differ from what a package tells pip.
    let is_from_conda = |name| environment.is_from_conda(name);
    match environment.version_of(&need.name) {
        Some(_) if is_from_conda(&need.package.name) && is_from_conda(&need.name) => false,
        Some(version) => releases().is_ml_package(&need.name) && !allows(&need.range, &version),
        None => !is_from_conda(&need.package.name) && !is_importable(&need.name, environment),
    }
}

/// Whether it is there under another name's metadata, as `opencv-python` may be, or with none.
fn is_importable(name: &str, environment: &Environment) -> bool {
    let module = name.replace('-', "_");
    let has_files = environment.layout.sites.iter().any(|site| {
        let spellings = [format!("{module}/__init__.py"), format!("{module}.py"), format!("{name}.egg-link")];
        spellings.iter().any(|file| site.join(file).is_file())
    });
    let is_opencv = |name: &str| name.starts_with("opencv-");
    has_files || (is_opencv(name) && environment.packages.iter().any(|package| is_opencv(&package.name)))
}

/// torch is large and ties every extension to itself, so the package that wants another one moves instead.
fn repair(need: &Need, needs: &[Need], environment: &Environment) -> Vec<String> {
    if let Some(torch) = environment.torch.as_ref().filter(|_| need.name == "torch") {
        return vec![need.package.name.clone(), format!("torch=={}", torch.version.clone().without_local())];
    }
    let rivals: Vec<&Need> = needs.iter().filter(|other| other.name == need.name).collect();
    let mut joint: Vec<VersionSpecifier> = Vec::new();
    for specifier in rivals.iter().flat_map(|rival| &rival.range) {
        if !joint.contains(specifier) {
            joint.push(specifier.clone());
        }
    }
    if joint.is_empty() || allows_any(&joint) {
        return vec![requirement(&need.name, &joint)];
    }
    // No version suits them all, so the installer must be free to move any of them but torch.
    let movable = rivals.iter().filter(|rival| !rival.range.is_empty());
    let request = |package: &Package| match package.name.as_str() {
        "torch" => format!("torch=={}", package.version.clone().without_local()),
        name => name.to_owned(),
    };
    movable.map(|rival| request(rival.package)).collect()
}

fn allows(range: &[VersionSpecifier], version: &Version) -> bool {
    range.iter().all(|specifier| specifier.contains(version))
}

/// If a range holds any version, it holds one of its bounds, one just above a bound, or the lowest.
fn allows_any(range: &[VersionSpecifier]) -> bool {
    let just_above = |bound: &Version| Version::new(bound.release().iter().copied().chain([0, 0, 1]));
    let mut bounds = range.iter().map(VersionSpecifier::version);
    bounds.any(|bound| allows(range, bound) || allows(range, &just_above(bound)))
        || allows(range, &Version::new([0]))
}

fn requirement(name: &str, range: &[VersionSpecifier]) -> String {
    format!("{name}{}", range.iter().map(VersionSpecifier::to_string).collect::<Vec<_>>().join(","))
}

fn markers(environment: &Environment) -> Option<MarkerEnvironment> {
    let python = environment.python()?;
    let (os_name, platform_system, sys_platform) = match environment.platform() {
        Platform::Linux => ("posix", "Linux", "linux"),
        Platform::Macos => ("posix", "Darwin", "darwin"),
        Platform::Windows => ("nt", "Windows", "win32"),
    };
    let builder = MarkerEnvironmentBuilder {
        implementation_name: "cpython",
        implementation_version: &python.to_string(),
        os_name,
        platform_machine: environment.machine(),
        platform_python_implementation: "CPython",
        platform_release: "",
        platform_system,
        platform_version: "",
        python_full_version: &python.to_string(),
        python_version: &series(&python),
        sys_platform,
    };
    builder.try_into().ok()
}
