//! Tells from the user's files what a log may not show: that the program is a PyTorch one.

use std::path::Path;

use super::diagnostic::FileKey;
use super::sources::Sources;
use crate::base::pattern::pattern;
use crate::cards::{Kinship, ecosystem};
use crate::host::walk;

const MANIFESTS: [&str; 5] =
    ["requirements.txt", "pyproject.toml", "setup.py", "environment.yml", "environment.yaml"];
/// Of the files beside one in the traceback.
const MAX_NEIGHBOURS: usize = 50;

/// `files` are those of the traceback, and `folder` is the run's.
pub(super) fn uses_pytorch(files: &[FileKey], folder: Option<&Path>, sources: &Sources) -> bool {
    let imports_it = |file: &FileKey| sources.text(file).is_some_and(|text| imports_pytorch(text.as_str()));
    if files.iter().any(imports_it) {
        return true;
    }
    let own_folder = files.iter().find_map(|file| file.path()?.parent());
    if own_folder.into_iter().chain(folder).any(|folder| is_required_above(folder, sources)) {
        return true;
    }
    let Some(own_folder) = own_folder else { return false };
    let neighbours = walk::entries(own_folder).map(|entry| entry.into_path());
    let scripts = neighbours.filter(|path| path.extension().is_some_and(|extension| extension == "py"));
    scripts.take(MAX_NEIGHBOURS).any(|path| imports_it(&FileKey::Path(path)))
}

fn imports_pytorch(code: &str) -> bool {
    let mut imports = pattern!(r"(?m)^\W*(?:import|from) +(\w+)").captures_iter(code);
    imports.any(|import| is_pytorchs(&import[1]))
}

/// Looks in the folder, and in those above it as far as the project's root.
fn is_required_above(folder: &Path, sources: &Sources) -> bool {
    let in_project = folder.ancestors().take_while(|above| sources.is_in_project(above));
    let mut manifests = in_project.flat_map(|above| MANIFESTS.map(|name| above.join(name)));
    manifests
        .any(|manifest| sources.text_on_disk(&manifest).is_some_and(|text| requires_pytorch(text.as_str())))
}

fn requires_pytorch(manifest: &str) -> bool {
    pattern!(r#"(?m)(?:^\W*|["'])(?:py)?torch(?:vision|audio|-lightning)?(?:[\s"'=<>~\[]|$)"#)
        .is_match(manifest)
}

fn is_pytorchs(package: &str) -> bool {
    matches!(ecosystem().kinship(package), Some(Kinship::GpuStack | Kinship::BuiltOnPyTorch))
}
