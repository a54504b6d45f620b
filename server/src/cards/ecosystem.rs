//! What is PyTorch's and what is not, from `corpus/ecosystem.toml`, which explains each list.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

use crate::base::pattern;
use crate::log::Signs;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ecosystem {
    packages: Packages,
    messages: Messages,
    code: Code,
    pub(crate) exceptions: Exceptions,
    distributions: BTreeMap<String, String>,
    pub(super) signs: Signs,
    pub(crate) commands: Commands,
    pub(crate) reruns: Reruns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Commands {
    pub(crate) runners: Vec<String>,
    pub(crate) tools: Vec<String>,
    pub(crate) questions: Vec<String>,
    pub(crate) viewers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reruns {
    pub(crate) unnamed_logs: Vec<String>,
    pub(crate) swept_settings: Vec<String>,
}

/// How a package is related to PyTorch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kinship {
    /// PyTorch, or a library that drives the GPU for it.
    GpuStack,
    BuiltOnPyTorch,
    AnotherFramework,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Packages {
    gpu_stack: Vec<String>,
    built_on_pytorch: Vec<String>,
    other_frameworks: Vec<String>,
    inside_torch: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Messages {
    name_pytorch: Patterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Code {
    handles_tensors: Patterns,
}

/// Compiled as one, when first needed.
#[derive(Deserialize)]
#[serde(transparent)]
struct Patterns {
    sources: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

/// Class names, for exceptions that no card knows.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exceptions {
    pub(crate) causes: Vec<String>,
    pub(crate) wrappers: Vec<String>,
    pub(crate) consequences: Vec<String>,
    pub(crate) consequences_in_libraries: Vec<String>,
}

pub(crate) fn ecosystem() -> &'static Ecosystem {
    static PARSED: LazyLock<Ecosystem> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../corpus/ecosystem.toml")).expect("every test reads this file")
    });
    &PARSED
}

impl Ecosystem {
    /// Takes the name by which a package is imported.
    pub(crate) fn kinship(&self, package: &str) -> Option<Kinship> {
        let is_in = |names: &[String]| names.iter().any(|name| fits(name, package));
        if is_in(&self.packages.gpu_stack) {
            Some(Kinship::GpuStack)
        } else if is_in(&self.packages.built_on_pytorch) {
            Some(Kinship::BuiltOnPyTorch)
        } else if is_in(&self.packages.other_frameworks) {
            Some(Kinship::AnotherFramework)
        } else {
            None
        }
    }

    /// The name under which the package of this import name is installed.
    pub(super) fn distribution<'a>(&'a self, module: &'a str) -> &'a str {
        self.distributions.get(module).map_or(module, String::as_str)
    }

    /// Whether a path that goes on like this after `torch/` is PyTorch's own file.
    pub(crate) fn is_inside_torch(&self, path: &str) -> bool {
        let module = path.strip_suffix(".py").unwrap_or(path);
        let folders = module.match_indices('/').map(|(end, _)| &module[..end]);
        let mut places = folders.chain([module]);
        places.any(|place| self.packages.inside_torch.iter().any(|name| fits(name, place)))
    }

    /// Whether a line of a message speaks of PyTorch, its tensors or a GPU library.
    pub(crate) fn is_named_by(&self, line: &str) -> bool {
        self.messages.name_pytorch.is_match(line)
    }

    /// Whether a line of Python calls PyTorch or a method that only tensors and modules have.
    pub(crate) fn handles_tensors(&self, code: &str) -> bool {
        self.code.handles_tensors.is_match(code)
    }
}

impl Patterns {
    fn is_match(&self, text: &str) -> bool {
        let compile = || pattern::compile(&self.sources.join("|")).expect("valid patterns");
        self.compiled.get_or_init(compile).is_match(text)
    }
}

/// A listed name that ends in `*` stands for all that begin with it.
fn fits(listed: &str, name: &str) -> bool {
    match listed.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == listed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_are_known_by_whole_name_or_by_start() {
        assert_eq!(ecosystem().kinship("torchvision"), Some(Kinship::GpuStack));
        assert_eq!(ecosystem().kinship("lightning"), Some(Kinship::BuiltOnPyTorch));
        assert_eq!(ecosystem().kinship("jax"), Some(Kinship::AnotherFramework));
        assert_eq!(ecosystem().kinship("jaxtyping"), None);
    }

    #[test]
    fn an_import_may_be_installed_under_another_name() {
        assert_eq!(ecosystem().distribution("whisper"), "openai-whisper");
        assert_eq!(ecosystem().distribution("transformers"), "transformers");
    }

    #[test]
    fn a_folder_named_torch_is_not_always_pytorch() {
        assert!(ecosystem().is_inside_torch("utils/data/dataloader.py"));
        assert!(ecosystem().is_inside_torch("_tensor.py"));
        assert!(!ecosystem().is_inside_torch("utils/plots.py"));
    }
}
