//! Command lines for the reader's installer.

use minijinja::State;

use super::setup::{fact, text};
use crate::base::pattern::pattern;

/// Where ComfyUI's portable folder keeps its Python.
const EMBEDDED_PYTHON: &str = r".\python_embeded\python.exe";

/// The tools that can change the reader's environment.
pub(super) struct Installer {
    is_uv: bool,
    is_windows: bool,
    /// Set where plain `python` would be another environment's.
    interpreter: Option<String>,
    is_in_conda: bool,
    /// Set where conda's records were read.
    conda: Option<Conda>,
}

struct Conda {
    program: String,
    /// Set where the environment is not the active one.
    prefix: Option<String>,
    /// What conda installed, by the names that pip uses.
    packages: Vec<String>,
    is_conda_forge: bool,
}

impl Installer {
    pub(super) fn read(state: &State) -> Self {
        let is_active = fact(state, "active").is_none_or(|active| active.is_true());
        let mut interpreter = if is_active { None } else { text(state, "interpreter") };
        if interpreter.is_none() && text(state, "kind").as_deref() == Some("embedded") {
            interpreter = Some(EMBEDDED_PYTHON.to_owned());
        }
        let conda = text(state, "conda").map(|program| {
            let packages = fact(state, "conda_packages").and_then(|names| names.try_iter().ok());
            Conda {
                program,
                prefix: if is_active { None } else { text(state, "path") },
                packages: packages.into_iter().flatten().map(|name| name.to_string()).collect(),
                is_conda_forge: text(state, "conda_channel").as_deref() == Some("conda-forge"),
            }
        });
        Self {
            is_uv: text(state, "installer").as_deref() == Some("uv"),
            is_windows: text(state, "platform").as_deref() == Some("windows"),
            interpreter,
            is_in_conda: text(state, "kind").as_deref() == Some("conda"),
            conda,
        }
    }

    /// Leaves a package with the tool that installed it, since pip and conda overwrite each other's files.
    pub(super) fn install(&self, arguments: &[String]) -> String {
        let (flags, requirements): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|word| word.starts_with('-'));
        let is_condas = |requirement: &&String| self.is_from_conda(name_in(requirement));
        if requirements.is_empty() || !requirements.iter().all(is_condas) {
            return self.pip("install", arguments);
        }
        let specs: Vec<String> =
            requirements.into_iter().map(|requirement| conda_spec(requirement)).collect();
        let has_versions = specs.iter().any(|spec| name_in(spec) != spec);
        match flags.as_slice() {
            [] => self.conda("install", &specs),
            [flag] if *flag == "--upgrade" => {
                self.conda(if has_versions { "install" } else { "update" }, &specs)
            }
            _ => self.pip("install", arguments),
        }
    }

    pub(super) fn uninstall(&self, names: &[String]) -> String {
        if names.iter().all(|name| self.is_from_conda(name)) {
            let specs: Vec<String> = names.iter().map(|name| conda_spec(name)).collect();
            return self.conda("remove --force", &specs);
        }
        self.pip_uninstall(names)
    }

    pub(super) fn pip_uninstall(&self, names: &[String]) -> String {
        self.pip(if self.is_uv { "uninstall" } else { "uninstall -y" }, names)
    }

    pub(super) fn is_from_conda(&self, name: &str) -> bool {
        self.conda.as_ref().is_some_and(|conda| conda.packages.iter().any(|package| package == name))
    }

    /// Whether it is a conda environment of which it is unknown what conda installed.
    pub(super) fn may_be_conda(&self) -> bool {
        self.is_in_conda && self.conda.is_none()
    }

    pub(super) fn has_torch_from_conda_forge(&self) -> bool {
        self.is_from_conda("torch") && self.conda.as_ref().is_some_and(|conda| conda.is_conda_forge)
    }

    pub(super) fn pip(&self, action: &str, arguments: &[String]) -> String {
        let interpreter = self.interpreter.as_deref().map(|path| self.quoted_path(path));
        let start = match (self.is_uv, interpreter) {
            (true, Some(interpreter)) => format!("uv pip {action} --python {interpreter}"),
            (true, None) => format!("uv pip {action}"),
            (false, Some(interpreter)) => format!("{interpreter} -m pip {action}"),
            (false, None) => format!("python -m pip {action}"),
        };
        with_arguments(start, arguments)
    }

    pub(super) fn conda(&self, action: &str, specs: &[String]) -> String {
        let program = self.conda.as_ref().map_or("conda", |conda| &conda.program);
        let mut start = format!("{program} {action}");
        if let Some(conda) = &self.conda {
            if let Some(prefix) = &conda.prefix {
                start += &format!(" -p {}", self.quoted_path(prefix));
            }
            if conda.is_conda_forge && !action.starts_with("remove") {
                start += " -c conda-forge";
            }
        }
        with_arguments(start, specs)
    }

    fn quoted_path(&self, path: &str) -> String {
        if !self.is_windows {
            return shlex::try_quote(path).unwrap_or_default().into_owned();
        }
        if pattern!(r"^[\w.:\\/-]+$").is_match(path) { path.to_owned() } else { format!("\"{path}\"") }
    }
}

/// The package that a requirement such as `numpy<2` names.
pub(super) fn name_in(requirement: &str) -> &str {
    pattern!(r"^[\w.-]*").find(requirement).map_or("", |name| name.as_str())
}

pub(super) fn conda_spec(requirement: &str) -> String {
    let name = name_in(requirement);
    let constraint = &requirement[name.len()..];
    let constraint = constraint.split('+').next().unwrap_or_default();
    format!("{}{constraint}", if name == "torch" { "pytorch" } else { name })
}

/// Double quotes suit every shell. A word may come from a log, so one that they cannot tame is replaced.
fn with_arguments(mut line: String, arguments: &[String]) -> String {
    for word in arguments {
        if pattern!(r"^[\w./:+=-]+$").is_match(word) {
            line += &format!(" {word}");
        } else if pattern!(r"^\w[\w.-]*(?:\[[\w,-]+\])?(?:,?(?:[<>]=?|[=~!]?=)[\w.*+]+)*$").is_match(word) {
            line += &format!(" \"{word}\"");
        } else {
            line += " PACKAGE";
        }
    }
    line
}
