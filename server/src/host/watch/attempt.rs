//! Tells when a new log is a rerun of an older one, as with `slurm-8.out` after `slurm-7.out`.

use std::path::Path;
use std::time::SystemTime;

use crate::base::pattern::pattern;
use crate::log::without_numbers;
use crate::triage;

pub(crate) struct Attempt {
    /// The path and the first line of output, without what differs from run to run.
    series: (String, String),
    /// Shared by the ranks of a job and by the tasks of a job array.
    submission: String,
    began: SystemTime,
}

impl Attempt {
    pub(super) fn new(path: &Path, first_line: &str, began: SystemTime) -> Self {
        let path = path.to_string_lossy();
        // W&B follows the time with a random id.
        let name = pattern!(r"\d{8}_\d{6}-[a-z0-9]+|\d+").replace_all(&path, "0").into_owned();
        let without_task = pattern!(r"_\d{1,4}(\.\w+)$").replace(&path, "$1");
        Self {
            series: (name, without_numbers(first_line).into_owned()),
            submission: triage::job_of(&without_task),
            began,
        }
    }

    pub(crate) fn repeats(&self, other: &Self, failed: SystemTime) -> bool {
        self.series == other.series && self.submission != other.submission && self.began > failed
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn check(old: &str, new: &str, expect: bool) {
        let (failed, second) = (SystemTime::now(), Duration::from_secs(1));
        let attempt = |path, line, began| Attempt::new(Path::new(path), line, began);
        let old = attempt(old, "Seed 1", failed - second);
        assert_eq!(attempt(new, "Seed 22", failed + second).repeats(&old, failed), expect, "{new}");
        assert!(!attempt(new, "Seed 22", failed - second).repeats(&old, failed), "{new} ran beside it");
        assert!(
            !attempt(new, "Evaluating", failed + second).repeats(&old, failed),
            "{new} is another program"
        );
    }

    #[test]
    fn a_rerun_differs_only_in_its_job_number_or_time() {
        check("/p/slurm-9999.out", "/p/slurm-10000.out", true);
        check("/p/slurm-5001_3.out", "/p/slurm-5002_3.out", true);
        check("/p/outputs/2025-01-31/23-59-00/train.log", "/p/outputs/2025-02-01/00-04-10/train.log", true);
        check("/run-20250131_101010-a1b/output.log", "/run-20250131_101510-xyz/output.log", true);
        check("/p/slurm-5001_3.out", "/p/slurm-5001_4.out", false);
        check("/p/rank0.log", "/p/rank1.log", false);
        check("/p/train-5001.out", "/p/eval-5002.out", false);
    }
}
