//! Tells the workspace when the stored threads change, whichever process changed them.

use std::path::Path;
use std::time::Duration;

use super::worker::Worker;
use crate::host::settings;
use crate::host::watch::Stamp;
use crate::threads::Forum;

/// Each change has every finding looked up again, and a sync makes one a second for hours.
const INTERVAL: Duration = Duration::from_secs(3);

pub(super) fn watch(worker: Worker) {
    std::thread::spawn(move || {
        let folder = settings::data_folder();
        let forum = Forum::open(&folder);
        let mut seen = None;
        loop {
            let now = Some(stamps(&folder));
            if now != seen {
                let summary = forum.summary();
                worker.tell(move |workspace| workspace.take_corpus(summary.threads));
                seen = now;
            }
            std::thread::sleep(INTERVAL);
        }
    });
}

/// Of the store and the index. Readers come and go with files of their own, which are locks or empty.
fn stamps(folder: &Path) -> Vec<Stamp> {
    let files = walkdir::WalkDir::new(folder).max_depth(2).sort_by_file_name().into_iter().flatten();
    let files = files.filter(|file| !file.file_name().to_string_lossy().ends_with("-shm"));
    files.filter_map(|file| Stamp::of_file(file.path())).filter(|stamp| stamp.length > 0).collect()
}
