//! Whose code a frame is in.

use super::tables::{Application, Sign};
use crate::base::pattern::pattern;
use crate::cards::ecosystem;
use crate::log::Frame;
use crate::triage::frames::is_library;

/// Where transformers keeps the code that it downloads with a model.
const REMOTE_CODE_FOLDER: &str = "transformers_modules/";

pub(super) struct Place<'a> {
    pub(super) frame: &'a Frame,
    /// With `/` between folders, and before the first.
    pub(super) path: String,
    lower_case_path: String,
    pub(super) home: Home,
}

#[derive(PartialEq, Eq)]
pub(super) enum Home {
    /// Holds the name by which the package is imported.
    Package(String),
    /// Code that came with a model's weights. Holds the model's name.
    RemoteCode(String),
    /// The standard library, or generated code.
    Python,
    /// A file that is not installed: the user's, or an application's.
    Project,
}

impl<'a> Place<'a> {
    pub(super) fn of(frame: &'a Frame) -> Self {
        let path = format!("/{}", frame.path.replace('\\', "/").trim_start_matches('/'));
        let home = home(frame, &path);
        Self { frame, lower_case_path: path.to_lowercase(), path, home }
    }

    pub(super) fn package(&self) -> Option<&str> {
        match &self.home {
            Home::Package(name) => Some(name),
            _ => None,
        }
    }

    /// Python and PyTorch only carry out what other code asks of them.
    pub(super) fn is_foundation(&self) -> bool {
        self.home == Home::Python || self.package() == Some("torch")
    }

    /// A library's decorator only hands on the arguments that it got.
    pub(super) fn is_a_wrapper(&self) -> bool {
        let is_named_so = ["wrap", "inner", "decorat"].iter().any(|word| self.function().contains(word));
        self.package().is_some() && is_named_so && self.frame.code.contains("**")
    }

    pub(super) fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn shows(&self, sign: &Sign) -> bool {
        self.is_under(&sign.paths)
            || sign.functions.iter().any(|function| function == self.function())
            || sign.code.iter().any(|code| self.frame.code.contains(code))
    }

    pub(super) fn is_part_of(&self, application: &Application) -> bool {
        self.is_under(&application.paths)
    }

    /// IPython prints `Class.method(arguments)`.
    pub(super) fn function(&self) -> &str {
        let qualified = self.frame.function.split('(').next().unwrap_or_default();
        qualified.rsplit('.').next().unwrap_or_default()
    }

    /// The folder that follows `parent` in the path.
    pub(super) fn folder_in(&self, parent: &str) -> Option<&str> {
        let (_, rest) = self.path.split_once(&format!("/{parent}/"))?;
        rest.split_once('/').map(|(folder, _)| folder)
    }

    fn is_under(&self, paths: &[String]) -> bool {
        paths.iter().any(|part| self.lower_case_path.contains(part))
    }
}

fn home(frame: &Frame, path: &str) -> Home {
    if let Some((_, rest)) = path.split_once(REMOTE_CODE_FOLDER) {
        return Home::RemoteCode(model_name(rest));
    }
    if let Some(package) = installed_package(path).or_else(|| package_from_source(path)) {
        return Home::Package(package.to_owned());
    }
    if is_library(frame) { Home::Python } else { Home::Project }
}

/// The folders are the model's owner and name, and then its revision.
fn model_name(path: &str) -> String {
    let mut folders: Vec<&str> = path.split('/').collect();
    folders.pop();
    folders.retain(|folder| folder.len() < 40 || !folder.bytes().all(|byte| byte.is_ascii_hexdigit()));
    folders.truncate(2);
    folders.join("/").replace("_hyphen_", "-").replace("_dot_", ".")
}

fn installed_package(path: &str) -> Option<&str> {
    let found = pattern!(r".*(?:site|dist)-packages/(?:[^/]+\.egg/)?(\w+)").captures(path)?;
    Some(found.get(1)?.as_str())
}

/// A known package in a checkout, or at the start of a path that was cut short.
fn package_from_source(path: &str) -> Option<&str> {
    let mut rest = path.trim_start_matches(['/', '.']);
    let mut parent = None;
    while let Some((folder, inside)) = rest.split_once('/') {
        let is_in_place = match parent {
            None => inside.contains('/'),
            Some(parent) => parent == "src" || parent == folder,
        };
        let is_torch = folder == "torch" && ecosystem().is_inside_torch(inside);
        // A user's own folders are often called `pytorch` or `torch_examples`.
        let is_known = !folder.contains("torch") && ecosystem().kinship(folder).is_some();
        if is_torch || (is_in_place && is_known) {
            return Some(folder);
        }
        parent = Some(folder);
        rest = inside;
    }
    None
}
