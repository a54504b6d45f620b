//! Which report is the cause, and what folds under it.

use super::*;

const ASSERTION: &str = "../aten/src/ATen/native/cuda/Loss.cu:250: nll_loss_forward_reduce_cuda_kernel_2d: block: [0,0,0], thread: [3,0,0] Assertion `t >= 0 && t < n_classes` failed.\n";
const TIMEOUT: &str = "[rank0]:[E304 10:41:12.000 ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9, OpType=ALLREDUCE, Timeout(ms)=600000) ran for 600012 milliseconds before timing out.\n";

fn raised(message: &str) -> String {
    format!(
        "Traceback (most recent call last):\n  File \"/srv/job/train.py\", line 61, in <module>\n    step()\n{message}\n"
    )
}

fn launcher_report(exit_code: i32) -> String {
    format!(
        "E0304 10:11:12.000000 70 torch/distributed/elastic/multiprocessing/api.py:874] failed (exitcode: {exit_code}) local_rank: 0 (pid: 71) of binary: /env/bin/python\n"
    )
}

#[test]
fn the_launcher_blames_an_innocent_rank() {
    let found = failures(SAMPLE);
    let [failure] = &found[..] else { panic!("{found:#?}") };
    assert!(summary(failure).ends_with("error matmul-shape-mismatch train.py:14 {1}"));
    assert!(failure.related.iter().any(|related| related.message.contains("ChildFailedError")));
}

#[test]
fn the_cause_may_print_after_its_peers() {
    let log = prefixed("[rank0]: ", PEER_RESET)
        + &prefixed("[rank1]: ", &raised("KeyError: 'lr'"))
        + &launcher_report(1);
    check(&log, &["8 error KeyError: 'lr' train.py:61 {1}"]);
}

#[test]
fn ranks_interleaved_by_line_become_one_finding() {
    let log: String = SHAPE_ERROR
        .lines()
        .flat_map(|line| (0..3).map(move |rank| format!("[rank{rank}]: {line}\n")))
        .collect();
    check(&log, &["25 error matmul-shape-mismatch head.py:12 {0, 1, 2}"]);
}

#[test]
fn ranks_interleaved_within_lines() {
    let log: String = SHAPE_ERROR.lines().map(|line| format!("[rank0]: {line}[rank1]: {line}\n\n")).collect();
    check(&log, &["17 error matmul-shape-mismatch head.py:12 {0, 1}"]);
    let echoed = "IndexErrorIndexError: : Target 7 is out of bounds.Target 7 is out of bounds.";
    assert_eq!(failures(echoed)[0].message, "IndexError: Target 7 is out of bounds.");
}

#[test]
fn a_kernel_assertion_explains_the_error_before_or_after_it() {
    for symptom in
        ["device-side assert triggered", "CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm(handle)`"]
    {
        let traceback = raised(&format!("RuntimeError: CUDA error: {symptom}"));
        check(&(ASSERTION.repeat(900) + &traceback), &["1 error class-target-assert train.py:61"]);
        check(&(traceback + ASSERTION), &["5 error class-target-assert train.py:61"]);
    }
}

#[test]
fn with_no_cause_the_signal_is_explained_and_no_peer_is_blamed() {
    check(&(prefixed("[rank1]: ", PEER_RESET) + &launcher_report(-9)), &["5 error rank-killed-sigkill"]);
}

#[test]
fn a_timeout_long_after_the_cause_folds_under_it() {
    let log = prefixed("[rank1]: ", SHAPE_ERROR) + &steps(5000) + TIMEOUT + &launcher_report(-6);
    check(&log, &["9 error matmul-shape-mismatch head.py:12 {1}"]);
}

#[test]
fn a_kill_is_the_cause_before_a_timeout_and_the_clean_up_after_one() {
    check(&(launcher_report(-9) + TIMEOUT), &["1 error rank-killed-sigkill"]);
    check(&(TIMEOUT.to_owned() + &launcher_report(-9)), &["1 error collective-timeout {0}"]);
}

#[test]
fn a_dead_workers_own_words_explain_its_exit() {
    let exited = raised("RuntimeError: DataLoader worker (pid(s) 31) exited unexpectedly");
    let bus_error = "ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).\n";
    check(&(exited.clone() + bus_error), &["5 error dataloader-shared-memory train.py:61"]);
    check(&exited, &["4 error dataloader-worker-exited train.py:61"]);
}

#[test]
fn different_failures_of_a_lone_process_stay_apart() {
    let log = raised("IndexError: Target 7 is out of bounds.") + SHAPE_ERROR;
    check(&log, &["4 error target-out-of-bounds train.py:61", "13 error matmul-shape-mismatch head.py:12"]);
}

#[test]
fn a_destructors_complaint_folds_under_the_failure() {
    let log = format!(
        "{SHAPE_ERROR}Exception ignored in: <function Engine.__del__ at 0x7f00>\n{}",
        raised("AttributeError: 'Engine' object has no attribute 'cuda_graph'")
    );
    check(&log, &["9 error matmul-shape-mismatch head.py:12"]);
}

#[test]
fn an_unknown_exception_is_ours_if_pytorch_raised_it_or_it_says_so() {
    check(
        &raised("ValueError: this tensor is of an unheard-of kind"),
        &["4 error ValueError: this tensor is of an unheard-of kind train.py:61"],
    );
    let from_torch = SHAPE_ERROR
        .replace("mat1 and mat2 shapes cannot be multiplied (16x2304 and 1600x120)", "novel trouble");
    check(&from_torch, &["9 error RuntimeError: novel trouble head.py:12"]);
    check(&raised("ValueError: novel trouble"), &["4 hint ValueError: novel trouble train.py:61"]);
}

#[test]
fn an_unrelated_traceback_nearby_is_not_blamed() {
    let log = raised("ValueError: novel trouble")
        + &raised("RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED");
    check(
        &log,
        &["4 hint ValueError: novel trouble train.py:61", "8 error cudnn-execution-failed train.py:61"],
    );
    let upload = "Traceback (most recent call last):
  File \"/usr/lib/python3.12/threading.py\", line 1073, in _bootstrap_inner
    self.run()
requests.exceptions.ReadTimeout: the tracking server is slow
";
    check(&(upload.to_owned() + &launcher_report(-9)), &["5 error rank-killed-sigkill"]);
}

#[test]
fn nccls_last_error_is_part_of_the_message() {
    let log = raised(
        "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:275, invalid usage, NCCL version 2.21.5
ncclInvalidUsage: This usually reflects invalid usage of NCCL library.
Last error:
Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 1000",
    );
    check(&log, &["4 error nccl-duplicate-gpu train.py:61"]);
}

#[test]
fn a_warning_that_gives_the_reason_is_the_finding() {
    let warning = "/env/lib/python3.11/site-packages/torch/cuda/__init__.py:235: UserWarning: 
NVIDIA GeForce RTX 5080 with CUDA capability sm_120 is not compatible with the current PyTorch installation.
";
    let log = warning.to_owned()
        + &raised("RuntimeError: CUDA error: no kernel image is available for execution on the device");
    check(&log, &["1 error gpu-architecture-unsupported train.py:61"]);
}
