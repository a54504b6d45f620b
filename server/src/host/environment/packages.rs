//! The installed packages, by the metadata that installers leave beside them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pep440_rs::Version;
use pep508_rs::Requirement;

use super::{entries, small_text};
use crate::base::pattern::pattern;

/// By normalised name, each with its copies in the order in which Python finds them.
pub(super) struct Packages(BTreeMap<String, Vec<Package>>);

pub(super) struct Package {
    pub(super) name: String,
    pub(super) version: Version,
    /// Its `.dist-info` or `.egg-info`.
    pub(super) metadata: PathBuf,
}

impl Packages {
    pub(super) fn read(sites: &[PathBuf]) -> Self {
        let mut packages: BTreeMap<String, Vec<Package>> = BTreeMap::new();
        for (name, path) in sites.iter().flat_map(|site| entries(site)) {
            if let Some(package) = Package::read(&name, path) {
                packages.entry(package.name.clone()).or_default().push(package);
            }
        }
        Self(packages)
    }

    /// The copy that Python imports. Of two in one folder, the later is presumed to have replaced the other.
    pub(super) fn get(&self, name: &str) -> Option<&Package> {
        let copies = self.copies(name);
        let site = copies.first()?.site();
        copies.iter().filter(|copy| copy.site() == site).max_by_key(|copy| &copy.version)
    }

    pub(super) fn copies(&self, name: &str) -> &[Package] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Package> {
        self.0.keys().filter_map(|name| self.get(name))
    }
}

impl Package {
    /// The folder's name tells name and version, so that listing an environment opens no file.
    fn read(file_name: &str, metadata: PathBuf) -> Option<Self> {
        let parts =
            pattern!(r"^(\w[\w.-]*?)(?:-(\d[^-]*)(?:-py.*)?)?\.(?:dist|egg)-info$").captures(file_name)?;
        let version = match parts.get(2) {
            Some(version) => version.as_str().parse().ok()?,
            None => headers(&small_text(&metadata.join("PKG-INFO"))?, "Version").next()?.parse().ok()?,
        };
        Some(Self { name: normalised(&parts[1]), version, metadata })
    }

    pub(super) fn site(&self) -> &Path {
        self.metadata.parent().unwrap_or(&self.metadata)
    }

    /// Those that it declares, whatever their markers.
    pub(super) fn requirements(&self) -> Vec<Requirement> {
        let metadata = self.metadata_file("METADATA").unwrap_or_default();
        // Extras are most of the lines, and no file says which of them were installed.
        let lines = headers(&metadata, "Requires-Dist").filter(|line| !line.contains("extra =="));
        lines.filter_map(|line| line.parse().ok()).collect()
    }

    /// `pip`, `uv` or `conda`.
    pub(super) fn installer(&self) -> Option<String> {
        Some(self.metadata_file("INSTALLER")?.trim().to_owned())
    }

    /// The last part of its wheel's tag, such as `manylinux_2_28_x86_64`.
    pub(super) fn wheel_platform(&self) -> Option<String> {
        let wheel = self.metadata_file("WHEEL")?;
        headers(&wheel, "Tag").next()?.rsplit('-').next().map(str::to_owned)
    }

    pub(super) fn metadata_file(&self, name: &str) -> Option<String> {
        small_text(&self.metadata.join(name))
    }
}

/// A package's name as indexes compare it.
pub(crate) fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// The values of one header, from the lines before the description.
fn headers<'a>(metadata: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = metadata.lines().take_while(|line| !line.is_empty());
    lines.filter_map(move |line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}
