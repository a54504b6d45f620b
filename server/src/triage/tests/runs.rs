//! Runs appended to one log.

use super::*;

#[test]
fn a_prompt_starts_a_run() {
    for prompt in [
        "(env) me@box:~/job$ ",
        "$ CUDA_VISIBLE_DEVICES=1 ",
        "PS C:\\job> ",
        "me@laptop job % ",
        "➜  job git:(main) ✗ ",
    ] {
        let log = format!("{SHAPE_ERROR}{prompt}python train.py\n{}", steps(3));
        check(&log, &["9 earlier matmul-shape-mismatch head.py:12"]);
    }
}

#[test]
fn a_prompt_for_something_else_does_not() {
    let log = format!("{SHAPE_ERROR}me@box:~$ python -c 'import torch'\nme@box:~$ nvidia-smi\n");
    check(&log, &["9 error matmul-shape-mismatch head.py:12"]);
}

#[test]
fn a_launchers_banner_starts_a_run_which_may_fail_again() {
    let found = failures(SAMPLE.repeat(2));
    assert_eq!(found.iter().map(|failure| failure.earlier).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn start_up_output_printed_again_starts_a_run() {
    let start = |time| format!("{time} Using device cuda\n{time} Loaded 9000 samples\n");
    let log = start("10:00:01") + SHAPE_ERROR + &start("10:07:44") + &steps(3);
    check(&log, &["11 earlier matmul-shape-mismatch head.py:12"]);
}

#[test]
fn a_slow_ranks_start_up_does_not() {
    let start = "Using device cuda\nLoaded 9000 samples\n";
    let log =
        format!("{start}{}{start}{}", prefixed("[rank0]: ", SHAPE_ERROR), prefixed("[rank1]: ", PEER_RESET));
    check(&log, &["11 error matmul-shape-mismatch head.py:12 {0}"]);
}

#[test]
fn a_banner_after_a_runs_first_warning_is_the_same_run() {
    let log = "train.py:5: UserWarning: Detected call of `lr_scheduler.step()` before `optimizer.step()`.\nwandb: Tracking run with wandb version 0.19.0\n";
    check(log, &["1 warning scheduler-before-optimizer train.py:5"]);
}

#[test]
fn a_dead_rank_that_fails_again_is_in_a_new_run() {
    let log = SAMPLE.to_owned() + &steps(9) + "[rank1]: IndexError: Target 7 is out of bounds.\n";
    let found: Vec<_> =
        failures(log).iter().map(|failure| (failure.earlier, failure.message.contains("Target 7"))).collect();
    assert_eq!(found, [(true, false), (false, true)]);
}

#[test]
fn a_second_crash_on_the_same_line_gives_its_own_numbers() {
    let log = SHAPE_ERROR.to_owned() + &SHAPE_ERROR.replace("1600x120", "2000x120");
    check(&log, &["9 earlier matmul-shape-mismatch head.py:12", "18 error matmul-shape-mismatch head.py:12"]);
    let launcher = "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n";
    check(&(log + launcher), &["9 error matmul-shape-mismatch head.py:12"]);
}

#[test]
fn sustained_progress_after_a_crash_is_a_new_run() {
    check(&(SHAPE_ERROR.to_owned() + &steps(600)), &["9 earlier matmul-shape-mismatch head.py:12"]);
}

#[test]
fn progress_of_the_other_ranks_is_not() {
    let log = prefixed("[rank1]: ", SHAPE_ERROR) + &steps(600);
    check(&log, &["9 error matmul-shape-mismatch head.py:12 {1}"]);
}

#[test]
fn only_a_run_of_the_same_program_makes_a_failure_earlier() {
    let after = |commands: &[&str]| {
        let prompts: String = commands.iter().map(|command| format!("me@box:~$ {command}\ndone\n")).collect();
        failures(SHAPE_ERROR.to_owned() + &prompts)[0].earlier
    };
    assert!(!after(&["python train.py --help"]));
    assert!(!after(&["python plot.py"]));
    assert!(after(&["torchrun --nproc-per-node 2 job/train.py", "python plot.py"]));
}

#[test]
fn a_banner_before_another_scripts_crash_does_not() {
    let log = format!("{SHAPE_ERROR}nohup: ignoring input\n{}", SHAPE_ERROR.replace("train.py", "score.py"));
    check(&log, &["9 error matmul-shape-mismatch head.py:12", "19 error matmul-shape-mismatch head.py:12"]);
}
