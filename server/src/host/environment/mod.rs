//! Reads a Python environment from its files. Nothing in it is imported, and its Python is never run.
//!
//! [`locate`] finds an environment and [`layout`] its folders. [`packages`], [`conda`] and [`torch`] read what
//! is installed, and [`conflicts`], [`mismatches`] and [`copies`] what does not fit. Only [`gpus`] and
//! [`toolkit`] start a program, through [`tool`].

mod conda;
mod conflicts;
mod copies;
mod facts;
mod gpus;
mod layout;
pub(crate) mod locate;
mod mismatches;
mod packages;
#[cfg(test)]
mod tests;
mod tool;
mod toolkit;
mod torch;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use conda::Conda;
pub(crate) use gpus::Gpus;
pub(crate) use layout::Layout;
use packages::Packages;
pub(crate) use packages::normalised;
use torch::Torch;

use crate::host::files;

/// Far more than any metadata file or script.
const MAX_TEXT_BYTES: u64 = 16 << 20;

pub(crate) struct Environment {
    layout: Layout,
    packages: Packages,
    conda: Option<Conda>,
    torch: Option<Torch>,
    /// When each folder of packages last changed, as of this reading.
    stamps: Vec<Option<SystemTime>>,
}

impl Environment {
    pub(crate) fn read(layout: Layout) -> Self {
        let stamps = stamps(&layout);
        let packages = Packages::read(&layout.sites);
        let conda = Conda::read(&layout.root);
        let torch = Torch::read(&layout.sites, &packages);
        Self { layout, packages, conda, torch, stamps }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.layout.root
    }

    pub(crate) fn is_a_venv(&self) -> bool {
        self.layout.kind == layout::Kind::Venv
    }

    pub(crate) fn has_torch(&self) -> bool {
        self.torch.is_some()
    }

    pub(crate) fn torch_installed_at(&self) -> Option<SystemTime> {
        modified(&self.packages.get("torch")?.metadata)
    }

    /// Whether no package has been installed or removed since it was read.
    pub(crate) fn is_current(&self) -> bool {
        self.stamps == stamps(&self.layout)
    }
}

fn stamps(layout: &Layout) -> Vec<Option<SystemTime>> {
    layout.sites.iter().map(|site| modified(site)).collect()
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|about| about.modified()).ok()
}

/// `None` for anything but a readable, regular file of modest size: a log may name any path.
pub(crate) fn small_text(path: &Path) -> Option<String> {
    let about = fs::metadata(path).ok()?;
    if !about.is_file() || about.len() > MAX_TEXT_BYTES {
        return None;
    }
    files::read_text(path).inspect_err(|error| tracing::debug!(%error, "cannot read a file")).ok()
}

/// The names in a folder with their paths, in order; none if it cannot be read.
fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        listing.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())).collect();
    entries.sort();
    entries
}
