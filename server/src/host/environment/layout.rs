//! What kind of environment a folder is, and where its Python looks for packages.

use std::path::{Path, PathBuf};

use pep440_rs::Version;
use serde::Serialize;

use super::{entries, small_text};
use crate::base::pattern::pattern;
use crate::cards::Platform;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Venv,
    Conda,
    /// Python's embeddable package for Windows, as ComfyUI's portable folder has it.
    Embedded,
    System,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) root: PathBuf,
    pub(super) kind: Kind,
    pub(super) platform: Platform,
    pub(super) python: Option<Version>,
    pub(super) is_made_by_uv: bool,
    /// The folders of packages, in the order in which Python searches them.
    pub(super) sites: Vec<PathBuf>,
    /// Whether the `python` of the user's shell is this environment's.
    pub(super) is_active: bool,
}

impl Layout {
    /// `None` if `root` is no environment. `python` picks among several in one prefix, such as `/usr`.
    pub(super) fn at(root: &Path, python: Option<Version>) -> Option<Self> {
        let settings = small_text(&root.join("pyvenv.cfg"));
        let setting = |name| setting(settings.as_deref()?, name);
        let python = python.or_else(|| python_of_folders(root));
        let mut sites = sites_of(root, python.as_ref());
        let kind = if settings.is_some() {
            Kind::Venv
        } else if root.join("conda-meta").is_dir() {
            Kind::Conda
        } else if entries(root).iter().any(|(name, _)| name.starts_with("python") && name.ends_with("._pth"))
        {
            Kind::Embedded
        } else if !sites.is_empty() {
            Kind::System
        } else {
            return None;
        };
        let platform = platform_of(root);
        let sees_the_system = setting("include-system-site-packages").is_some_and(|value| value == "true");
        let of_the_user = python.as_ref().and_then(|python| user_site(python, platform));
        match kind {
            Kind::Conda | Kind::System => sites = of_the_user.into_iter().chain(sites).collect(),
            Kind::Venv if sees_the_system => {
                sites.extend(of_the_user);
                if let Some(home) = setting("home") {
                    sites.extend(sites_of(root_of_programs(Path::new(home)), python.as_ref()));
                }
            }
            Kind::Venv | Kind::Embedded => {}
        }
        // virtualenv writes 3.11.7.final.0.
        let stated = setting("version").or_else(|| setting("version_info"));
        let stated =
            stated.and_then(|text| pattern!(r"^\d+\.\d+(?:\.\d+)?").find(text)?.as_str().parse().ok());
        Some(Self {
            root: root.to_owned(),
            kind,
            platform,
            python: stated.or(python),
            is_made_by_uv: setting("uv").is_some(),
            sites: distinct_folders(sites),
            is_active: false,
        })
    }

    pub(super) fn interpreter(&self) -> Option<PathBuf> {
        let mut names = vec!["Scripts/python.exe".to_owned(), "python.exe".to_owned()];
        if self.kind == Kind::System {
            names.extend(self.python.iter().map(|python| format!("bin/python{}", series(python))));
        }
        names.extend(["bin/python".to_owned(), "bin/python3".to_owned()]);
        let mut paths =
            names.iter().map(|name| name.split('/').fold(self.root.clone(), |path, part| path.join(part)));
        paths.find(|path| path.symlink_metadata().is_ok())
    }

    /// Puts folders such as those of `PYTHONPATH` before its own.
    pub(super) fn search_first(&mut self, folders: Vec<PathBuf>) {
        self.sites = distinct_folders(folders.into_iter().chain(self.sites.drain(..)).collect());
    }
}

/// The environment whose programs are in this folder. On Windows, that may be the folder itself.
pub(super) fn root_of_programs(folder: &Path) -> &Path {
    let is_for_programs = folder.ends_with("bin") || folder.ends_with("Scripts");
    folder.parent().filter(|_| is_for_programs).unwrap_or(folder)
}

/// `3.11` for 3.11.7.
pub(super) fn series(version: &Version) -> String {
    version.release().iter().take(2).map(u64::to_string).collect::<Vec<_>>().join(".")
}

/// The version in a name such as `python3.11`, `python3.13t` or `python311.dll`.
pub(super) fn python_in_name(name: &str) -> Option<Version> {
    let parts = pattern!(r"^[Pp]ython(\d)\.?(\d{1,2})(?:t|\.dll|\._pth)?$").captures(name)?;
    format!("{}.{}", &parts[1], &parts[2]).parse().ok()
}

fn setting<'a>(settings: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

fn python_of_folders(root: &Path) -> Option<Version> {
    let default = root.join("bin/python3").canonicalize().ok();
    let linked = default.and_then(|path| python_in_name(&path.file_name()?.to_string_lossy()));
    let named = entries(&root.join("lib")).into_iter().chain(entries(root));
    linked.or_else(|| named.filter_map(|(name, _)| python_in_name(&name)).max())
}

fn sites_of(root: &Path, python: Option<&Version>) -> Vec<PathBuf> {
    let mut sites = vec!["Lib/site-packages".to_owned(), "lib/site-packages".to_owned()];
    if let Some(python) = python.map(series) {
        // What pip installs for a distribution's Python is under `local`, and comes first.
        for lib in ["local/lib64", "local/lib", "lib64", "lib"] {
            sites.push(format!("{lib}/python{python}/site-packages"));
            sites.push(format!("{lib}/python{python}t/site-packages"));
            sites.push(format!("{lib}/python{python}/dist-packages"));
        }
        sites.push("lib/python3/dist-packages".to_owned());
    }
    sites.iter().map(|site| root.join(site)).filter(|site| site.is_dir()).collect()
}

/// Where `pip install --user` writes.
fn user_site(python: &Version, platform: Platform) -> Option<PathBuf> {
    if std::env::var_os("PYTHONNOUSERSITE").is_some_and(|value| !value.is_empty()) {
        return None;
    }
    let python = series(python);
    Some(if platform == Platform::Windows {
        let folder = format!("Python/Python{}/site-packages", python.replace('.', ""));
        PathBuf::from(std::env::var_os("APPDATA")?).join(folder)
    } else {
        std::env::home_dir()?.join(format!(".local/lib/python{python}/site-packages"))
    })
}

/// A Windows environment may be read from WSL.
fn platform_of(root: &Path) -> Platform {
    if cfg!(windows) || root.join("Scripts").is_dir() || root.join("python.exe").is_file() {
        Platform::Windows
    } else if cfg!(target_os = "macos") {
        Platform::Macos
    } else {
        Platform::Linux
    }
}

/// `lib64` is often a link to `lib`; the folder itself is kept, in the place of its first name.
fn distinct_folders(folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut distinct = Vec::new();
    for folder in folders.iter().filter_map(|folder| real_path(folder)) {
        if !distinct.contains(&folder) {
            distinct.push(folder);
        }
    }
    distinct
}

/// Without the `\\?\` that Windows puts before a canonical path, which shells do not all take.
pub(super) fn real_path(path: &Path) -> Option<PathBuf> {
    let canonical = path.canonicalize().ok()?;
    let plain = canonical.to_str().and_then(|text| text.strip_prefix(r"\\?\"));
    Some(plain.filter(|plain| !plain.starts_with("UNC")).map_or_else(|| canonical.clone(), PathBuf::from))
}
