//! Which rank a collective's timeout is laid on.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn timeout(rank: u32, sequence: u32, operation: &str, elements: u32) -> String {
    format!(
        "[rank{rank}]:[E314 09:10:11.120 ProcessGroupNCCL.cpp:632] [Rank {rank}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum={sequence}, OpType={operation}, NumelIn={elements}, NumelOut={elements}, Timeout(ms)=600000) ran for 600041 milliseconds before timing out.
[rank{rank}]:[E314 09:10:11.121 ProcessGroupNCCL.cpp:2271] [PG ID 0 PG GUID 0(default_pg) Rank {rank}]  failure detected by watchdog at work sequence id: {sequence} PG status: last enqueued work: {sequence}, last completed work: {}
",
        sequence - 1
    )
}

fn waiting(ranks: &[u32]) -> String {
    ranks.iter().map(|&rank| timeout(rank, 77, "ALLREDUCE", 512)).collect()
}

fn told(rank: u32, last_enqueued: u32) -> String {
    format!(
        "[rank{rank}]:[E314 09:10:12.004 ProcessGroupNCCL.cpp:1746] [PG ID 0 PG GUID 0(default_pg) Rank {rank}] Received a dump signal due to a collective timeout from rank 0 and we will try our best to dump the debug info. Last enqueued NCCL work: {last_enqueued}, last completed NCCL work: 76.\n"
    )
}

fn gloo(rank: u32, line: u32, function: &str, error: &str) -> String {
    let traceback = format!(
        r#"Traceback (most recent call last):
  File "/srv/job/train.py", line {line}, in <module>
    dist.{function}()
  File "/srv/venv/lib/python3.12/site-packages/torch/distributed/distributed_c10d.py", line 2900, in {function}
    work.wait()
RuntimeError: [../third_party/gloo/gloo/transport/tcp/pair.cc:81] {error}"#
    );
    prefixed(&format!("[rank{rank}]: "), &traceback)
}

const GLOO_TIMEOUT: &str = "Timed out waiting 5000ms for recv operation to complete";

const LAUNCHER: &str = "\
W0314 09:11:12.300000 4100 torch/distributed/elastic/multiprocessing/api.py:900] Sending process 4102 closing signal SIGTERM
E0314 09:11:12.900000 4100 torch/distributed/elastic/multiprocessing/api.py:874] failed (exitcode: -6) local_rank: 0 (pid: 4101) of binary: /srv/venv/bin/python
";

fn only_failure(logs: &[(&str, &str)]) -> Failure {
    let read: Vec<Log> = logs.iter().map(|(_, text)| read(&[text.as_bytes()])).collect();
    let named: Vec<(&str, &Log)> = logs.iter().map(|(path, _)| *path).zip(&read).collect();
    let mut failures = crate::triage::failures(&named, &DECK);
    assert_eq!(failures.len(), 1, "{failures:#?}");
    failures.remove(0)
}

#[track_caller]
fn check_advice(logs: &[(&str, &str)], expected: &[&str]) {
    let failure = only_failure(logs);
    let matched = failure.matched.unwrap();
    let advice = crate::cards::fill(&matched.card, &matched.values, &failure.facts).unwrap();
    assert!(expected.iter().all(|part| advice.contains(part)), "{advice}");
}

#[track_caller]
fn check_log(log: &str, expected: &[&str]) {
    check_advice(&[("", log)], expected);
    let lines: Vec<&[u8]> = log.split_inclusive('\n').map(str::as_bytes).collect();
    assert_eq!(read(&lines), read(&[log.as_bytes()]));
}

#[test]
fn the_rank_that_reports_nothing_probably_never_arrived() {
    check_log(&waiting(&[0, 1, 3]), &["Probably **rank 2** never", "ranks 0, 1, 3: `ALLREDUCE`"]);
    check_log(&(waiting(&[0]) + LAUNCHER), &["Probably **rank 1** never"]);
}

#[test]
fn a_rank_that_says_how_far_it_came_is_named_for_certain() {
    check_log(&(told(2, 76) + &waiting(&[0, 1])), &["Look at **rank 2**"]);
    check_log(&(waiting(&[0, 1]) + &told(2, 77)), &["the same call"]);
    let barrier = "[rank0]: RuntimeError: [Rank 0]: Ranks 1, 3 failed to pass monitoredBarrier in 2000 ms\n";
    check_log(barrier, &["Look at **ranks 1, 3**"]);
}

#[test]
fn the_rank_that_called_something_else_is_named() {
    let with =
        |sequence, operation, elements| waiting(&[0, 1, 2]) + &timeout(3, sequence, operation, elements);
    check_log(&with(77, "BROADCAST", 1), &["different collectives", "**rank 3**", "- ranks 0-2:"]);
    check_log(&with(77, "ALLREDUCE", 500), &["different sizes", "**rank 3**", "500 elements"]);
    check_log(&with(70, "ALLREDUCE", 512), &["out of step", "**rank 3**", "number 70"]);
    let related = only_failure(&[("", &with(77, "ALLREDUCE", 500))]).related;
    assert_eq!(related[0].span.start.line.0, 7);
}

#[test]
fn no_rank_is_blamed_without_evidence() {
    let unclear = ["does not show which"];
    check_log(&waiting(&[1]), &unclear);
    check_log(&waiting(&[8, 9, 10, 11]), &unclear);
    check_log(&(waiting(&[0, 1]) + &timeout(3, 9, "ALLGATHER", 1).replace("GUID 0", "GUID 4")), &unclear);
    check_log(&waiting(&[0, 1, 3]).replace("Rank 3]", "Rank 2]"), &unclear);
    check_log(&waiting(&[0, 1, 2, 3]), &["the same call"]);
    check_log(
        &(timeout(0, 77, "ALLTOALL_BASE", 5) + &timeout(1, 77, "ALLTOALL_BASE", 9)),
        &["the same call"],
    );
}

#[test]
fn ranks_are_compared_across_files() {
    let (first, second) = (waiting(&[0]), waiting(&[1]));
    let waiters = [("job/rank0.log", &*first), ("job/rank1.log", &*second)];
    let with = |third| [waiters[0], waiters[1], ("job/rank2.log", third)];
    check_advice(&with("step 9\n"), &["Probably **rank 2** never"]);
    let other_call = timeout(2, 77, "BROADCAST", 1);
    check_advice(&with(&other_call), &["different collectives", "**rank 2**"]);
    assert_eq!(only_failure(&with(&other_call)).related[0].log, 2);
    check_advice(&[("job/rank0.log", &told(0, 76)), waiters[1]], &["Look at **rank 0**"]);
}

#[test]
fn an_earlier_run_is_not_compared_with_the_last() {
    let log = timeout(2, 77, "BROADCAST", 1) + "$ torchrun train.py\n" + &waiting(&[0, 1, 2]);
    let failure = failures(log).remove(1);
    let matched = failure.matched.unwrap();
    assert!(
        crate::cards::fill(&matched.card, &matched.values, &failure.facts).unwrap().contains("the same call")
    );
}

#[test]
fn gloo_is_compared_by_each_ranks_source_line() {
    let log = gloo(0, 31, "all_reduce", GLOO_TIMEOUT)
        + &gloo(1, 44, "barrier", "Connection closed by peer [127.0.0.1]:4021");
    check_log(
        &log,
        &[
            "different collectives",
            "rank 0: `all_reduce` at `train.py:31`",
            "rank 1: `barrier` at `train.py:44`",
        ],
    );
}

#[test]
fn the_flight_recorders_stack_gives_the_source_line() {
    let stack = "\
[rank0]:[E314 09:10:11.122 ProcessGroupNCCL.cpp:670] Stack trace of the failed collective: 
#0 all_reduce from /srv/venv/lib/python3.12/site-packages/torch/distributed/distributed_c10d.py:2935
#1 average from /srv/job/metrics.py:18
#2 <module> from /srv/job/train.py:52
";
    check(&(waiting(&[0]) + stack), &["1 error collective-timeout metrics.py:18 {0}"]);
}

#[test]
fn nccl2_names_only_the_ranks_that_waited() {
    let line = |rank| {
        format!(
            "[rank{rank}]:[E314 09:10:11.120 ProcessGroupNCCL.cpp:410] [TC][rank={rank}][name=0] Aborting process on rank {rank} due to timeout - timeout watchdog detected operation timeout\n"
        )
    };
    check_log(&[0, 2, 3].map(line).concat(), &["Probably **rank 1** never"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_mix_of_waits_is_one_failure_whose_advice_renders(
        waits in proptest::collection::vec((0..6_u32, 76..79_u32, "ALLREDUCE|SEND|RECV", 1..3_u32, any::<bool>()), 0..8),
    ) {
        let mut log = waiting(&[2]);
        for (rank, sequence, operation, elements, timed_out) in waits {
            log += &if timed_out { timeout(rank, sequence, &operation, elements) } else { told(rank, sequence) };
        }
        check_advice(&[("", &log)], &["**Fix:**"]);
    }
}
