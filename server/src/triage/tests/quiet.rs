//! Output that looks alarming and is not.

use super::*;

#[test]
fn healthy_training() {
    check(
        "config: on_error=raise oom_retry=False\nstep 0 Mean Squared Error: 0.91 MeanAbsError: 0.2 cuda:0\ndone, 0 errors\n",
        &[],
    );
}

#[test]
fn errors_that_are_only_mentioned() {
    for line in [
        "If you see RuntimeError: CUDA out of memory. Tried to allocate 2 GiB, lower the batch size.",
        "Set this flag if `CUDA error: no kernel image is available for execution on the device` appears.",
        "tests/test_x.py::test_message[grad can be implicitly created only for scalar outputs] PASSED",
        "    if \"CUDA out of memory. Tried to allocate\" in str(error):",
        "    raise RuntimeError(\"grad can be implicitly created only for scalar outputs\")",
        "    except torch.cuda.OutOfMemoryError:",
    ] {
        check(line, &[]);
    }
}

#[test]
fn other_programs_failures() {
    let traceback = |path: &str, message: &str| {
        format!(
            "Traceback (most recent call last):\n  File \"/srv/report.py\", line 3, in <module>\n    main()\n  File \"/env/lib/python3.12/site-packages/{path}\", line 9, in run\n    raise error\n{message}\n"
        )
    };
    for log in [
        traceback("pandas/core/frame.py", "KeyError: 'price'"),
        traceback(
            "django/db/utils.py",
            "django.db.utils.IntegrityError: UNIQUE constraint failed: glossary.id",
        ),
        traceback("tensorflow/python/ops.py", "ValueError: A tensor cannot be a key"),
        traceback("requests/api.py", "FileNotFoundError: [Errno 2] No such file or directory: '/data/a.csv'"),
        "Using TensorFlow backend.\nTypeError: Tensor is unhashable.\n".to_owned(),
    ] {
        let [failure] = &failures(&log)[..] else { panic!("{log}") };
        assert!(failure.severity == Severity::Hint && !failure.shows_pytorch, "{log}");
    }
    check("make: *** [all] Error 2\nKilled\n", &["2 hint Killed"]);
}

#[test]
fn ctrl_c_and_what_it_leaves() {
    let interrupted = SHAPE_ERROR.replace(
        "RuntimeError: mat1 and mat2 shapes cannot be multiplied (16x2304 and 1600x120)",
        "KeyboardInterrupt",
    );
    check(&interrupted, &[]);
    check(&format!("Detected KeyboardInterrupt, attempting graceful shutdown ...\n{PEER_RESET}"), &[]);
    check(&interrupted.replace("KeyboardInterrupt", "KeyboardInterruptKeyboardInterrupt"), &[]);
    check(
        &(prefixed("[rank0]: ", PEER_RESET)
            + &prefixed("[rank1]: ", &interrupted)
            + &prefixed("[rank2]: ", PEER_RESET)),
        &[],
    );
    check(&(SHAPE_ERROR.to_owned() + &interrupted), &["9 error matmul-shape-mismatch head.py:12"]);
}

/// As printed by a handler inside the training loop.
fn caught() -> String {
    SHAPE_ERROR.replace("<module>", "train")
}

#[test]
fn a_caught_error_is_only_a_hint() {
    let out_of_memory = "CUDA out of memory. Tried to allocate 2.00 GiB";
    check(&format!("WARNING {out_of_memory}; retrying with batch size 8\n"), &["1 hint cuda-out-of-memory"]);
    check(&format!("[skip] Failed on a.ckpt: {out_of_memory}\n"), &["1 hint cuda-out-of-memory"]);
    check(&format!("{SHAPE_ERROR}Retrying in 5 s\n"), &["9 hint matmul-shape-mismatch head.py:12"]);
    check(
        &format!("Step failed, skipping the batch\n{}{}", caught(), steps(1)),
        &["10 hint matmul-shape-mismatch head.py:12"],
    );
}

#[test]
fn the_attempt_after_the_last_retry_is_an_error() {
    let retry = "Attempt failed, retrying\n";
    check(&format!("{}{retry}{}done\n", caught(), caught()), &["19 error matmul-shape-mismatch head.py:12"]);
    for ending in [caught(), caught() + "Giving up\n", SHAPE_ERROR.to_owned() + "wandb: syncing\n"] {
        check(&format!("{retry}{ending}"), &["10 error matmul-shape-mismatch head.py:12"]);
    }
}

#[test]
fn a_caught_traceback_that_the_run_outlives_causes_nothing_later() {
    let log = caught() + &steps(500) + PEER_RESET;
    check(&log, &["9 warning matmul-shape-mismatch head.py:12", "513 error gloo-peer-closed train.py:44"]);
}

#[test]
fn a_traceback_in_a_models_prompt() {
    check(&serde_json::json!({"step": 4, "prompt": SHAPE_ERROR}).to_string(), &[]);
}

#[test]
fn a_bare_message_that_the_run_outlives_is_no_error() {
    check(
        &format!("CUDA out of memory. Tried to allocate 2.00 GiB\n{}", steps(1000)),
        &["1 warning cuda-out-of-memory"],
    );
}

#[test]
fn output_flushed_after_a_traceback_does_not_excuse_it() {
    check(&format!("{SHAPE_ERROR}{}", steps(400)), &["9 error matmul-shape-mismatch head.py:12"]);
}

#[test]
fn a_traceback_that_pytorch_logged_as_a_warning() {
    let log = prefixed("W0304 10:11:12.000000 70 torch/_dynamo/convert_frame.py:1125] ", SHAPE_ERROR);
    check(&log, &["9 warning matmul-shape-mismatch head.py:12"]);
}

#[test]
fn a_logged_warning_of_several_lines() {
    let log = "2026-03-04 10:11:12,000 - mmdet - WARNING - The model and loaded state dict do not match exactly

size mismatch for head.weight: copying a param with shape torch.Size([80, 256]) from checkpoint, the shape in current model is torch.Size([3, 256]).
size mismatch for head.bias: copying a param with shape torch.Size([80]) from checkpoint, the shape in current model is torch.Size([3]).
";
    check(log, &["1 warning checkpoint-partly-loaded"]);
}

#[test]
fn a_line_that_a_loop_prints_again_and_again_is_no_error() {
    check(&"CUDA out of memory. Tried to allocate 2.00 GiB\n".repeat(400), &["1 warning cuda-out-of-memory"]);
}
