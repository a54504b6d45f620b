//! Tells that a file has changed without reading it.

use std::path::Path;
use std::time::{Duration, SystemTime};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub(crate) length: u64,
    pub(crate) modified: SystemTime,
    /// Zero where the platform does not tell.
    pub(super) inode: u64,
}

impl Stamp {
    /// `None` for anything but a regular file, since opening a pipe would block.
    pub(crate) fn of_file(path: &Path) -> Option<Self> {
        Self::new(&path.metadata().ok().filter(std::fs::Metadata::is_file)?)
    }

    pub(crate) fn of_folder(path: &Path) -> Option<Self> {
        Self::new(&path.metadata().ok().filter(std::fs::Metadata::is_dir)?)
    }

    /// Zero if the file server's clock is ahead of ours.
    pub(super) fn age(&self) -> Duration {
        self.modified.elapsed().unwrap_or_default()
    }

    fn new(metadata: &std::fs::Metadata) -> Option<Self> {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Some(Self { length: metadata.len(), modified: metadata.modified().ok()?, inode })
    }
}
