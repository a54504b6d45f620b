//! Puts the probe, a Python package that the binary carries, where a command's Pythons will load it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use siphasher::sip::SipHasher;
use tempfile::TempDir;

macro_rules! carried {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../../../probe/", $path))),)*] };
}

const FILES: &[(&str, &str)] = carried![
    "sitecustomize.py",
    "torchmedic_probe/__init__.py",
    "torchmedic_probe/calls.py",
    "torchmedic_probe/compiler.py",
    "torchmedic_probe/crash.py",
    "torchmedic_probe/eval_mode.py",
    "torchmedic_probe/graph.py",
    "torchmedic_probe/guard.py",
    "torchmedic_probe/hang.py",
    "torchmedic_probe/imports.py",
    "torchmedic_probe/indices.py",
    "torchmedic_probe/install.py",
    "torchmedic_probe/left_out.py",
    "torchmedic_probe/loading.py",
    "torchmedic_probe/loss.py",
    "torchmedic_probe/memory.py",
    "torchmedic_probe/models.py",
    "torchmedic_probe/origin.py",
    "torchmedic_probe/places.py",
    "torchmedic_probe/report.py",
    "torchmedic_probe/run_folder.py",
    "torchmedic_probe/statement.py",
    "torchmedic_probe/steps.py",
    "torchmedic_probe/tensors.py",
    "torchmedic_probe/traced.py",
    "torchmedic_probe/variables.py",
];

pub(crate) struct Probe {
    /// Where this run's probes leave signs for us and for each other.
    run_folder: TempDir,
}

impl Probe {
    /// The data folder is tried first, since a cluster's other nodes usually see it too.
    pub(crate) fn attach(
        command: &mut Command,
        data_folder: &Path,
        hang_after_seconds: u32,
    ) -> io::Result<Self> {
        let home = std::path::absolute(data_folder.join("probe"))?;
        let (run_folder, package) = match unpack_in(&home) {
            Ok(folders) => folders,
            Err(error) => {
                tracing::debug!("cannot unpack the probe in the data folder: {error}");
                let run_folder = TempDir::with_prefix("torchmedic-")?;
                let package = write_package(run_folder.path())?;
                (run_folder, package)
            }
        };
        command.env("PYTHONPATH", python_path(package, env::var_os("PYTHONPATH"))?);
        command.env("TORCHMEDIC_PROBE_FOLDER", run_folder.path());
        command.env("TORCHMEDIC_HANG_AFTER", hang_after_seconds.to_string());
        Ok(Self { run_folder })
    }

    /// Whether any process has imported torch with the probe in it.
    pub(crate) fn has_started(&self) -> bool {
        self.run_folder.path().join("started").exists()
    }
}

/// A new run folder, and the package. The package stays, for a job that outlives the command, as those of
/// `sbatch` do. Its folder is named by its contents, so an upgrade leaves running jobs alone.
fn unpack_in(home: &Path) -> io::Result<(TempDir, PathBuf)> {
    fs::create_dir_all(home)?;
    let contents: String = FILES.iter().map(|(_, text)| *text).collect();
    let release = home.join(format!("{:016x}", SipHasher::new().hash(contents.as_bytes())));
    let package = release.join("site-packages");
    if !package.exists() {
        let draft = TempDir::with_prefix_in("draft-", home)?;
        write_package(draft.path())?;
        // Another run may have got there first.
        fs::rename(draft.path(), &release)
            .or_else(|error| if package.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok((TempDir::with_prefix_in("run-", home)?, package))
}

/// The folder is called `site-packages` so that no reader of a traceback takes the probe for the user's code.
fn write_package(parent: &Path) -> io::Result<PathBuf> {
    let package = parent.join("site-packages");
    fs::create_dir_all(package.join("torchmedic_probe"))?;
    for (path, text) in FILES {
        fs::write(package.join(path), text)?;
    }
    Ok(package)
}

fn python_path(package: PathBuf, inherited: Option<OsString>) -> io::Result<OsString> {
    let mut folders = vec![package];
    // An empty entry would add the working folder.
    if let Some(inherited) = inherited.filter(|path| !path.is_empty()) {
        folders.extend(env::split_paths(&inherited));
    }
    env::join_paths(folders).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_the_package_is_carried() {
        let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("server/probe/torchmedic_probe");
        for file in fs::read_dir(package).unwrap() {
            let path = format!("torchmedic_probe/{}", file.unwrap().file_name().display());
            assert!(!path.ends_with(".py") || FILES.iter().any(|(carried, _)| *carried == path), "{path}");
        }
    }
}
