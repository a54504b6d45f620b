//! Whatever ended a run is reported, and what did not is not.

use super::*;

const NOVEL: &str = "LookupError: novel trouble";

fn only(log: &str) -> Failure {
    let [failure] = &failures(log)[..] else { panic!("not one failure in {log}") };
    failure.clone()
}

#[test]
fn any_sign_of_pytorch_makes_an_exception_an_error() {
    let in_library =
        raised_at("run()\n  File \"/env/site-packages/lightning/app.py\", line 3, in run", NOVEL);
    for log in [
        in_library,
        raised_at("print(table[best.item()])", NOVEL),
        format!("Device: cuda\n{}", raised_at("run()", NOVEL)),
        format!("Epoch 3, loss 0.4\n{}", raised_at("run()", NOVEL)),
    ] {
        let failure = only(&log);
        assert_eq!((failure.severity, failure.source.unwrap().frame.line), (Severity::Error, 61), "{log}");
    }
    check(
        &raised_at("import peft", "ModuleNotFoundError: No module named 'peft'"),
        &["4 error module-not-found main.py:61"],
    );
}

#[test]
fn a_hint_becomes_an_error_with_advice_once_the_program_is_known_to_use_pytorch() {
    let mut failure =
        only(&raised_at("n = x.shape", "AttributeError: 'list' object has no attribute 'shape'"));
    assert_eq!(summary(&failure), "4 hint AttributeError: 'list' object has no attribute 'shape' main.py:61");
    failure.attribute_to_pytorch(&DECK);
    assert_eq!(summary(&failure), "4 error sequence-used-as-tensor main.py:61");
}

#[test]
fn exceptions_that_end_nothing() {
    let caught = |sample| raised_at("load()", &format!("LookupError: {sample}")).replace("<module>", "load");
    for text in [
        caught("cat") + &steps(3) + &caught("dog") + &steps(900),
        format!("--- Logging error ---\n{}", caught("cat")),
        format!("Could not read a sample: {NOVEL}\n"),
        "(Pdb) *** TypeError: 'Tensor' object is not callable\n*** IndexError: Target 7 is out of bounds.\n".to_owned(),
        "Traceback (most recent call last):\n  File \"<stdin>\", line 1, in <module>\nNameError: name 'x' is not defined\n".to_owned(),
    ] {
        check(&format!("Device: cuda\n{text}"), &[]);
    }
}

#[test]
fn endings_without_a_traceback() {
    check("CUDA error (csrc/flash_fwd_launch_template.h:175): novel trouble\n", &["1 error cuda-error"]);
    check("step 9\nJob ID: 61\nState: TIMEOUT (exit code 0)\nNodes: 1\n", &["3 error slurm-time-limit"]);
    check("State: OUT_OF_MEMORY (exit code 0)\n", &["1 error slurm-out-of-memory"]);
    check("State: COMPLETED (exit code 0)\n", &[]);
    check(
        "Novel trouble\n\nSet the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.\n",
        &["3 error hydra-stopped"],
    );
}

#[test]
fn a_kernel_that_prints_its_error_and_exits() {
    check("torch 2.5.1\nGPUassert: novel trouble ops.cu 88\n", &["2 error cuda-error"]);
    check("torch 2.5.1\n  12 |   fprintf(stderr, \"GPUassert: %s %s %d\\n\", text, file, line);\n", &[]);
}

#[test]
fn an_error_in_a_box() {
    let rounded = "╭─ Error ──────────────╮\n│ Invalid value for    │\n│ '--lr': not a number │\n╰──────────────────────╯\n";
    let plain = rounded.replace(['╭', '╮', '╰', '╯'], "+").replace('─', "-").replace('│', "|");
    let prefixed: String = rounded.lines().map(|line| format!("[rank0]: {line}\n")).collect();
    check(&format!("torch 2.5.1\n{rounded}"), &["3 error script-arguments-rejected"]);
    let padded = rounded.replace('\n', "  \n");
    check(&format!("torch 2.5.1\n{padded}"), &["3 error script-arguments-rejected"]);
    check(&format!("torch 2.5.1\n{plain}"), &["3 error script-arguments-rejected"]);
    check(&format!("torch 2.5.1\n{prefixed}"), &["3 error script-arguments-rejected {0}"]);
    check("torch 2.5.1\n╭─ Error ──╮\n│ 0.031    │\n╰──────────╯\n", &[]);
}

#[test]
fn a_wrapped_error_is_followed_inward() {
    let wrapper = "RuntimeError: Failed to import transformers.trainer because of the following error (look up to see its traceback):\nNo module named 'einops'";
    check(&raised_at("import transformers", wrapper), &["4 error module-not-found main.py:61"]);
}

#[test]
fn a_fatal_exception_does_not_fold_under_a_line_logged_before_it() {
    let logged = "size mismatch for head.weight: copying a param with shape torch.Size([8, 4]) from checkpoint, the shape in current model is torch.Size([3, 4]).\nStarting afresh\n";
    check(
        &format!("{logged}{}", raised_at("run()", "ValueError: novel")),
        &["6 error ValueError: novel main.py:61"],
    );
}

#[test]
fn the_line_at_which_a_signal_arrived_is_not_blamed() {
    let handler = "x = self.norm(x)\n  File \"/env/site-packages/torch/utils/data/_utils/signal_handling.py\", line 73, in handler\n    _error_if_any_worker_fails()";
    let killed = "RuntimeError: DataLoader worker (pid 31) is killed by signal: Killed.";
    check(&raised_at(handler, killed), &["6 error dataloader-worker-killed"]);
}

#[test]
fn one_warning_from_two_lines_marks_both() {
    let warning = |line| {
        format!(
            "train.py:{line}: UserWarning: Detected call of `lr_scheduler.step()` before `optimizer.step()`.\n"
        )
    };
    check(
        &(warning(5) + &warning(9) + &warning(5)),
        &[
            "1 warning scheduler-before-optimizer train.py:5",
            "2 warning scheduler-before-optimizer train.py:9",
        ],
    );
}

#[test]
fn the_stack_says_whose_each_frame_is() {
    let stack = only(SHAPE_ERROR).stack;
    let frames: Vec<_> = stack.iter().map(|entry| (entry.frame.line, entry.is_users)).collect();
    assert_eq!(frames, [(40, true), (12, true), (125, false)]);
}

#[test]
fn the_entry_script_comes_from_the_traceback_or_the_prompt() {
    assert_eq!(only(SHAPE_ERROR).entry_script.unwrap(), "/srv/job/train.py");
    let log = "me@box:~$ torchrun --nproc-per-node 2 tools/fit.py --config=a.py\nKilled\n";
    assert_eq!(only(log).entry_script.unwrap(), "tools/fit.py");
}

#[test]
fn ranks_that_stopped_at_different_lines_are_told_apart() {
    let rank = |rank: u32, log| prefixed(&format!("[rank{rank}]: "), log);
    let stops = only(&(rank(0, PEER_RESET) + &rank(1, SHAPE_ERROR) + &rank(2, PEER_RESET))).stops;
    let stops: Vec<_> = stops.iter().map(|stop| format!("{:?} {}", stop.ranks, stop.frame.line)).collect();
    assert_eq!(stops, ["{1} 12", "{0, 2} 44"]);
    assert!(only(&(rank(0, SHAPE_ERROR) + &rank(1, SHAPE_ERROR))).stops.is_empty());
}

#[test]
fn a_kill_is_a_hint_until_the_program_is_known_to_use_pytorch() {
    let mut failure = only("run.sh: line 9: 4021 Killed     python3 main.py\n");
    assert_eq!((failure.severity, failure.matched.is_none()), (Severity::Hint, true));
    failure.attribute_to_pytorch(&DECK);
    assert_eq!(summary(&failure), "1 error process-killed");
}

#[test]
fn an_exception_whose_message_is_a_number_is_no_metric() {
    check(&raised_at("raise Exception(mean)", "Exception: 5.25"), &["4 hint Exception: 5.25 main.py:61"]);
}

#[test]
fn a_log_that_ends_inside_a_traceback_says_so() {
    let cut_off = SHAPE_ERROR.rsplit_once("RuntimeError").unwrap().0;
    check(cut_off, &["1 hint traceback-cut-off head.py:12"]);
    let beside_an_error = prefixed("[rank0]: ", SHAPE_ERROR) + &prefixed("[rank1]: ", cut_off);
    check(&beside_an_error, &["9 error matmul-shape-mismatch head.py:12 {0}"]);
}
