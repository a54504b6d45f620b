//! Tells when a new log is a rerun of an older one, as `slurm-8.out` may be after `slurm-7.out`.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use super::program::Program;
use crate::base::pattern::pattern;
use crate::cards::ecosystem;
use crate::log::without_numbers;

/// What a log's path and first lines say about the run that wrote it.
pub(crate) struct Attempt {
    /// The path without its job number or time. An array task, a rank or a seed stays in it.
    pub(crate) series: String,
    pub(crate) began: SystemTime,
    /// The file is named after its program or job, unlike `slurm-7.out`.
    is_named: bool,
    /// The first lines, up to any traceback.
    opening: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rerun {
    #[default]
    No,
    /// It may as well be another job, or another member of a sweep, unless the code was changed between.
    IfMended,
    Yes,
}

impl Attempt {
    pub(crate) fn new(path: &Path, opening: &str, began: SystemTime) -> Self {
        let stamps = pattern!(concat!(
            r"[-_./]?\d{8}_\d{6}-[a-z0-9]+|\d{4}-\d\d-\d\d|\d\d[-:]\d\d[-:]\d\d|(?:slurm|job|version)[-_]?\d+",
            r"|\.[oe]\d+$|[-_./]\d{5,}|[-.]\d{4}(_\d+)?\.(?:out|err)$",
        ));
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut words =
            name.split(|character: char| !character.is_alphabetic()).filter(|word| word.len() > 1);
        Self {
            series: stamps.replace_all(&path.to_string_lossy(), "#$1").into_owned(),
            began,
            is_named: words.any(|word| !ecosystem().reruns.unnamed_logs.iter().any(|plain| plain == word)),
            opening: opening.split("Traceback (most recent").next().unwrap_or_default().to_owned(),
        }
    }

    /// Whether this repeats the run of `script` that failed at `failure` in the log `failed`.
    pub(crate) fn repeats(&self, failed: &Self, failure: SystemTime, script: Option<&str>) -> Rerun {
        if self.series != failed.series || self.began <= failure {
            return Rerun::No;
        }
        let is_same_program = match (self.script(), script) {
            (Some(own), Some(script)) if own == script => true,
            (Some(_), Some(_)) => return Rerun::No,
            _ => self.is_named || self.retraces(failed),
        };
        if is_same_program && !self.has_other_settings_than(failed) { Rerun::Yes } else { Rerun::IfMended }
    }

    /// The name of the Python file that an echoed command runs.
    fn script(&self) -> Option<String> {
        let commands =
            pattern!(r"(?m)\b(?:python[\d.]*|torchrun|deepspeed|accelerate) .*$").find_iter(&self.opening);
        for command in commands {
            if let Some(Program::Script(path)) = Program::run_by(command.as_str(), Path::new("")) {
                return Some(path.file_name()?.to_string_lossy().into_owned());
            }
        }
        None
    }

    /// Unrelated jobs share a cluster's banner, so only the lines from the first training step on count.
    fn retraces(&self, failed: &Self) -> bool {
        let first_step = pattern!(r"(?im)^.*\b(?:epoch|step|iter\w*|loss)\b\W*\d.*$");
        match (first_step.find(&self.opening), first_step.find(&failed.opening)) {
            (Some(own), Some(other)) => without_numbers(own.as_str()) == without_numbers(other.as_str()),
            _ => false,
        }
    }

    fn has_other_settings_than(&self, other: &Self) -> bool {
        let others = other.settings();
        self.settings().iter().any(|(name, value)| others.get(name).is_some_and(|other| other != value))
    }

    /// The first value of each setting that sweeps vary.
    fn settings(&self) -> HashMap<String, &str> {
        let mut settings = HashMap::new();
        for pair in
            pattern!(r#"([A-Za-z][\w-]*)['"]?\s*[=: ]\s*['"]?(\d[\w.-]*)"#).captures_iter(&self.opening)
        {
            let (_, [name, value]) = pair.extract();
            let name = name.to_lowercase().replace('-', "_");
            if ecosystem().reruns.swept_settings.contains(&name) {
                settings.entry(name).or_insert(value);
            }
        }
        settings
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Each log is a path and its first lines. The old one failed in `train.py`.
    #[track_caller]
    fn check(old: (&str, &str), new: (&str, &str), expect: Rerun) {
        let (failure, second) = (SystemTime::now(), Duration::from_secs(1));
        let failed = Attempt::new(Path::new(old.0), old.1, failure - second);
        let judge =
            |began| Attempt::new(Path::new(new.0), new.1, began).repeats(&failed, failure, Some("train.py"));
        assert_eq!(judge(failure + second), expect);
        assert_eq!(judge(failure - second), Rerun::No, "it ran beside it");
    }

    #[test]
    fn a_log_named_after_its_program_is_rerun_under_a_new_number_or_time() {
        check(("/p/train-5001.out", ""), ("/p/train-5002.out", ""), Rerun::Yes);
        check(("/p/2025-01-31/23-59-00/train.log", ""), ("/p/2025-02-01/00-04-10/train.log", ""), Rerun::Yes);
        check(("/p/train-5001.out", ""), ("/p/eval-5002.out", ""), Rerun::No);
    }

    #[test]
    fn an_unnamed_log_has_to_show_its_program() {
        let slurm = |old, new, expect| check(("/p/slurm-9999.out", old), ("/p/slurm-10000.out", new), expect);
        slurm("Running on gpu-a\n", "Running on gpu-b\n", Rerun::IfMended);
        slurm("", "+ python -u train.py\n", Rerun::Yes);
        slurm("", "+ python -u eval.py\n", Rerun::No);
        slurm("Epoch 1 loss 2.31\n", "Epoch 1 loss 2.29\n", Rerun::Yes);
        check(
            ("/run-20250131_101010-a1b/output.log", ""),
            ("/run-20250131_101510-xyz/output.log", ""),
            Rerun::IfMended,
        );
    }

    #[test]
    fn the_members_of_a_sweep_are_no_reruns() {
        check(("/p/slurm-5001_3.out", ""), ("/p/slurm-5001_4.out", ""), Rerun::No);
        check(("/p/train-5001_3.out", ""), ("/p/train-5002_3.out", ""), Rerun::Yes);
        check(("/p/rank0.log", ""), ("/p/rank1.log", ""), Rerun::No);
        check(("/p/train_seed1.log", ""), ("/p/train_seed2.log", ""), Rerun::No);
        check(("/p/train-5001.out", "lr=0.1\n"), ("/p/train-5002.out", "lr=0.01\n"), Rerun::IfMended);
    }
}
