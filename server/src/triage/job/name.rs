//! What a log's path says about who wrote it.

use crate::base::pattern::pattern;

pub(super) struct LogName {
    /// The folder, with any job number in the file's name.
    pub(super) job: String,
    /// What stands before the rank in the file's name, without its digits. One job's ranks share it.
    pub(super) family: String,
    /// The path without `.out` or `.err`, which a process's two outputs share.
    pub(super) process: String,
    pub(super) rank: Option<u32>,
    /// It ends as `train.log.1` does, which is a rank only if there is a `train.log.0`.
    pub(super) may_be_rotated: bool,
}

/// Logs that have to be diagnosed together have the same key: a job's ranks, and all its restarts.
pub(crate) fn job_of(path: &str) -> String {
    pattern!(r"attempt_\d+/").replace(&LogName::of(path).job, "attempt/").into_owned()
}

pub(crate) fn rank_of(path: &str) -> Option<u32> {
    LogName::of(path).rank
}

/// torchrun gives each restart of a job a folder of its own. Returns the job's folder and the restart's number.
pub(super) fn attempt(path: &str) -> Option<(&str, u32)> {
    let (job, rest) = path.rsplit_once("attempt_")?;
    let number = rest.split(['/', '\\']).next()?;
    Some((job, number.parse().ok()?))
}

impl LogName {
    pub(super) fn of(path: &str) -> Self {
        let path = path.replace('\\', "/");
        let output = pattern!(r"\.(?:out|err)$|std(?:out|err)(?:\.log|\.txt)?$");
        let process = output.replace(&path, "").into_owned();
        // torchrun's `0/stderr.log`, `rank3.log`, `workerlog.3`, and submitit's `1234_3_log.err`.
        let ranked = pattern!(
            r"/(\d{1,4})/$|(?i:rank|worker(?:log)?|gpu|node|proc(?:ess)?|task)[-_.]?(\d{1,4})(?:\D[^/]*)?$|_(\d{1,4})_log$|\.(\d{1,3})(?:\.log)?$"
        );
        let (rank, before_rank) = match ranked.captures(&process) {
            Some(found) => {
                let digits = found.iter().skip(1).flatten().next();
                let rank = digits.and_then(|digits| digits.as_str().parse().ok());
                (rank, &process[..=found.get_match().start()])
            }
            None => (None, process.as_str()),
        };
        let (folder, file) = before_rank.rsplit_once('/').unwrap_or(("", before_rank));
        let job_number = pattern!(r"\d{4,}[\d_-]*\d|\d{4,}").find(file).map_or("", |number| number.as_str());
        Self {
            job: format!("{folder}/#{job_number}"),
            family: file.replace(|letter: char| letter.is_ascii_digit(), ""),
            rank,
            may_be_rotated: pattern!(r"\.(?:log|out|err|txt)\.\d+$").is_match(&path),
            process,
        }
    }
}
