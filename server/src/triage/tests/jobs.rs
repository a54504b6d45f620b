//! One job's logs in several files.

use super::*;

#[track_caller]
fn check_files(files: &[(&str, &str)], expected: &[&str]) {
    let logs: Vec<Log> = files.iter().map(|(_, log)| read(&[log.as_bytes()])).collect();
    let named: Vec<(&str, &Log)> = files.iter().map(|(path, _)| *path).zip(&logs).collect();
    let folded = crate::triage::failures(&named, &DECK);
    let found = folded
        .iter()
        .map(|failure| format!("{} +{} {}", files[failure.log].0, failure.related.len(), summary(failure)));
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn one_cause_across_the_usual_layouts() {
    for layout in [
        "logs/rank#.log",
        "logs/attempt_0/#/stderr.log",
        "logs/81234_#_log.err",
        "logs/worker-#.out",
        "logs/train.#.log",
        "logs/node0#.log",
        "logs/train.log.#",
    ] {
        let path = |rank: &str| layout.replace('#', rank);
        let files = [(&*path("0"), PEER_RESET), (&*path("1"), SHAPE_ERROR), (&*path("2"), SHAPE_ERROR)];
        check_files(
            &files,
            &[&format!("{} +1 9 error matmul-shape-mismatch head.py:12 {{1, 2}}", path("1"))],
        );
    }
}

#[test]
fn an_ordinary_exception_that_brought_down_a_rank_is_the_cause() {
    let key_error = "Traceback (most recent call last):\n  File \"train.py\", line 7, in <module>\n    rate = config[\"lr\"]\nKeyError: 'lr'\n";
    check_files(
        &[("rank0.log", PEER_RESET), ("rank1.log", key_error)],
        &["rank1.log +1 4 error config-key-missing train.py:7 {1}"],
    );
    check_files(
        &[("rank0.log", "done\n"), ("rank1.log", key_error)],
        &["rank1.log +0 4 hint KeyError: 'lr' train.py:7 {1}"],
    );
}

#[test]
fn logs_named_like_ranks_stay_apart_if_the_scheduler_numbers_them_differently() {
    let stopped = |job: u32| {
        format!(
            "slurmstepd: error: *** JOB {job} ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO TIME LIMIT ***\n"
        )
    };
    check_files(
        &[("gpu_1.err", &stopped(501)), ("gpu_2.err", &stopped(502))],
        &["gpu_1.err +0 1 error slurm-time-limit {1}", "gpu_2.err +0 1 error slurm-time-limit {2}"],
    );
    check_files(
        &[("gpu_1.err", &stopped(501)), ("gpu_2.err", &stopped(501))],
        &["gpu_1.err +0 1 error slurm-time-limit {1, 2}"],
    );
}

#[test]
fn different_jobs_stay_apart() {
    for paths in [
        ["slurm-81234.out", "slurm-81235.out"],
        ["a/rank0.log", "b/rank1.log"],
        ["baseline.log", "ablation.log"],
        ["resnet_gpu0.log", "bert_gpu1.log"],
        ["train.log.1", "train.log.2"],
    ] {
        let reset = format!("{} +0 4 error gloo-peer-closed train.py:44", paths[0]);
        let shape = format!("{} +0 9 error matmul-shape-mismatch head.py:12", paths[1]);
        check_files(&[(paths[0], PEER_RESET), (paths[1], SHAPE_ERROR)], &[&reset, &shape]);
    }
}

#[test]
fn ranks_on_the_lines_join_logs_unless_two_claim_the_same() {
    let (reset, shape) =
        (prefixed("[rank0]: ", PEER_RESET), |rank| prefixed(&format!("[rank{rank}]: "), SHAPE_ERROR));
    check_files(
        &[("oak.log", &reset), ("elm.log", &shape(8))],
        &["elm.log +1 9 error matmul-shape-mismatch head.py:12 {8}"],
    );
    let apart = [
        "oak.log +0 4 error gloo-peer-closed train.py:44 {0}",
        "elm.log +0 9 error matmul-shape-mismatch head.py:12 {0}",
    ];
    check_files(&[("oak.log", &reset), ("elm.log", &shape(0))], &apart);
}

#[test]
fn rank_zero_may_have_no_number() {
    check_files(
        &[("log.txt", SHAPE_ERROR), ("log.txt.rank1", PEER_RESET)],
        &["log.txt +1 9 error matmul-shape-mismatch head.py:12 {0}"],
    );
}

#[test]
fn a_restart_makes_the_attempt_before_it_earlier() {
    let files = [("attempt_0/0/stderr.log", SHAPE_ERROR), ("attempt_1/0/stderr.log", "step 1\n")];
    check_files(&files, &["attempt_0/0/stderr.log +0 9 earlier matmul-shape-mismatch head.py:12"]);
}

#[test]
fn a_jobs_restarts_share_one_key() {
    let key = crate::triage::job_of;
    assert_eq!(key("logs/a1/attempt_0/0/stderr.log"), key("logs/a1/attempt_1/3/stderr.log"));
    assert_ne!(key("logs/a1/attempt_0/0/stderr.log"), key("logs/b2/attempt_0/0/stderr.log"));
}

#[test]
fn logs_of_different_scripts_are_not_ranks() {
    let other = SHAPE_ERROR.replace("train.py", "probe.py");
    check_files(
        &[("gpu0.log", SHAPE_ERROR), ("gpu1.log", &other)],
        &[
            "gpu0.log +0 9 error matmul-shape-mismatch head.py:12 {0}",
            "gpu1.log +0 9 error matmul-shape-mismatch head.py:12 {1}",
        ],
    );
}

#[test]
fn the_same_consequence_on_many_ranks_is_listed_once() {
    let paths: Vec<String> = (0..30).map(|rank| format!("rank{rank}.log")).collect();
    let mut files: Vec<_> = paths.iter().map(|path| (path.as_str(), PEER_RESET)).collect();
    files[7].1 = SHAPE_ERROR;
    check_files(&files, &["rank7.log +1 9 error matmul-shape-mismatch head.py:12 {7}"]);
}
