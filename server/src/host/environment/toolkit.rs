//! The CUDA Toolkit with which PyTorch would compile an extension.

use std::env;
use std::path::{Path, PathBuf};

use super::{Environment, tool};
use crate::base::pattern::pattern;

const DEFAULT_HOME: &str = "/usr/local/cuda";

pub(super) struct Toolkit {
    /// Such as `12.4`.
    pub(super) version: String,
    pub(super) nvcc: PathBuf,
}

/// Looks where `torch.utils.cpp_extension` does, as if the environment were active.
pub(super) fn find(environment: &Environment) -> Option<Toolkit> {
    let chosen_home = ["CUDA_HOME", "CUDA_PATH"].iter().filter_map(env::var_os).find(|home| !home.is_empty());
    if let Some(home) = chosen_home {
        return asked(nvcc_in(Path::new(&home)));
    }
    let conda = environment.conda.as_ref();
    if let Some(version) = conda.and_then(|conda| conda.version_of("cuda-nvcc")) {
        let version = version.split('.').take(2).collect::<Vec<_>>().join(".");
        return Some(Toolkit { version, nvcc: nvcc_in(&environment.layout.root) });
    }
    asked(tool::find("nvcc".as_ref()).unwrap_or_else(|| nvcc_in(Path::new(DEFAULT_HOME))))
}

/// Whether NVIDIA's forward-compatibility libraries stand in for an older driver's, as in its containers.
pub(super) fn has_forward_compatibility() -> bool {
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let is_for_compatibility = |folder: &Path| folder.iter().any(|part| part == "compat");
    env::split_paths(&path)
        .any(|folder| is_for_compatibility(&folder) && folder.join("libcuda.so.1").exists())
}

fn nvcc_in(home: &Path) -> PathBuf {
    home.join("bin").join("nvcc").with_extension(env::consts::EXE_EXTENSION)
}

fn asked(nvcc: PathBuf) -> Option<Toolkit> {
    let answer =
        tool::ask(&nvcc, &["--version"]).inspect_err(|silence| tracing::debug!(%silence, "nvcc")).ok()?;
    Some(Toolkit { version: pattern!(r"release (\d+\.\d+)").captures(&answer)?[1].to_owned(), nvcc })
}
