//! Finds the environment that a user, a traceback or a command means.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::layout::{Layout, python_in_name, real_path, root_of_programs};
use super::{small_text, tool};
use crate::base::pattern::pattern;

/// Where a project keeps its environment, likeliest first.
const PROJECT_FOLDERS: [&str; 7] =
    [".venv", "venv", "env", ".conda", ".pixi/envs/default", "python_embeded", "python_embedded"];

/// The environment in this folder or of this interpreter, or that of the project in this folder.
pub(crate) fn named(path: &Path) -> Option<Layout> {
    if path.is_file() {
        return of_interpreter(&std::path::absolute(path).ok()?);
    }
    at(path).or_else(|| in_project_folder(path))
}

pub(crate) fn activated() -> Option<Layout> {
    ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().find_map(|variable| at(Path::new(&env::var_os(variable)?)))
}

/// The nearest at or above `folder`.
pub(crate) fn of_project(folder: &Path) -> Option<Layout> {
    folder.ancestors().find_map(in_project_folder)
}

/// That of the `python` on `PATH`.
pub(crate) fn of_shell() -> Option<Layout> {
    of_interpreter(&shell_python()?)
}

/// The environment that a file among installed packages belongs to.
pub(crate) fn holding(file: &Path) -> Option<Layout> {
    let site = file
        .ancestors()
        .find(|folder| folder.ends_with("site-packages") || folder.ends_with("dist-packages"))?;
    // Any Python may import from the folder of `pip install --user`, so the shell's is the best guess.
    if is_the_users(site) {
        let site = real_path(site)?;
        return of_shell().filter(|layout| layout.sites.contains(&site));
    }
    let above = site.parent()?;
    let name = above.file_name()?.to_string_lossy();
    let python = python_in_name(&name);
    let mut root = if name.starts_with("python") { above.parent()?.parent()? } else { above.parent()? };
    if site.ends_with("dist-packages") && root.ends_with("local") {
        root = root.parent()?;
    }
    Some(with_shell(Layout::at(&real_path(root)?, python)?))
}

/// That of a Python, or of a script such as `torchrun` whose first line names one.
pub(crate) fn of_program(program: &OsStr) -> Option<Layout> {
    let path = std::path::absolute(tool::find(program)?).ok()?;
    of_interpreter(&path).or_else(|| {
        let script = small_text(&path)?;
        let first_line = script.lines().next()?.strip_prefix("#!")?;
        let interpreter = first_line.split_whitespace().find(|word| !word.ends_with("/env"))?;
        of_interpreter(&tool::find(interpreter.as_ref())?)
    })
}

/// Whether the path is among the packages of `pip install --user`.
pub(crate) fn is_the_users(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.ends_with(".local/lib") || folder.ends_with("Roaming/Python"))
}

fn at(root: &Path) -> Option<Layout> {
    Some(with_shell(Layout::at(&real_path(root)?, None)?))
}

fn in_project_folder(folder: &Path) -> Option<Layout> {
    PROJECT_FOLDERS.iter().find_map(|name| at(&folder.join(name)))
}

/// A virtual environment's Python is a link to another one, so the link's own folder counts first.
fn of_interpreter(path: &Path) -> Option<Layout> {
    let name = path.file_name()?.to_string_lossy();
    if !pattern!(r"^python[\d.]*t?(?:\.exe)?$").is_match(&name) {
        return None;
    }
    let target = real_path(path)?;
    let python = python_in_name(&target.file_name()?.to_string_lossy());
    let beside =
        |program: &Path| Layout::at(&real_path(root_of_programs(program.parent()?))?, python.clone());
    Some(with_shell(beside(path).or_else(|| beside(&target))?))
}

fn shell_python() -> Option<PathBuf> {
    tool::find("python".as_ref()).or_else(|| tool::find("python3".as_ref()))
}

/// Adds what the user's shell says about the environment, if it is the active one.
fn with_shell(mut layout: Layout) -> Layout {
    let python = tool::find("python".as_ref());
    let active_root = python.and_then(|python| real_path(root_of_programs(python.parent()?)));
    layout.is_active = active_root.as_ref() == Some(&layout.root);
    if let Some(folders) = env::var_os("PYTHONPATH").filter(|_| layout.is_active) {
        layout.search_first(env::split_paths(&folders).collect());
    }
    layout
}
