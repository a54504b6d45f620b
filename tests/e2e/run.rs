//! `torchmedic run`
#![cfg(unix)]

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::pty::{self, OpenptFlags};

use crate::support::{Sandbox, finish};

#[test]
fn passes_on_input_output_and_the_exit_code_then_prints_the_card() {
    let script =
        "read word; printf '\\033[32m%s\\r' $word; echo 'IndexError: Target 7 is out of bounds.' >&2; exit 3";
    let outcome = finish(Sandbox::new().command(&["run", "--", "sh", "-c", script]), b"typed\n");
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(3), "\x1b[32mtyped\r"));
    assert!(outcome.stderr.starts_with("IndexError: Target 7 is out of bounds.\n"));
    assert!(outcome.stderr.contains("error[target-out-of-bounds]"));
}

#[test]
fn adds_nothing_to_a_healthy_run() {
    let outcome = Sandbox::new().run(&["run", "echo", "--format", "fine"]);
    assert_eq!(
        (outcome.code, outcome.stdout.as_str(), outcome.stderr.as_str()),
        (Some(0), "--format fine\n", "")
    );
}

#[test]
fn a_missing_program_is_named() {
    let outcome = Sandbox::new().run(&["run", "--", "no-such-program"]);
    assert_eq!(outcome.code, Some(127));
    assert!(outcome.stderr.contains("cannot run no-such-program"));
}

#[test]
fn explains_a_silent_death_and_dies_alike() {
    let output = Sandbox::new()
        .command(&["run", "--", "sh", "-c", "kill -KILL $$"])
        .current_dir(".")
        .output()
        .unwrap();
    assert_eq!(output.status.signal(), Some(9));
    assert!(String::from_utf8_lossy(&output.stderr).contains("error[process-killed]"));
}

#[test]
fn relays_a_signal() {
    let sandbox = Sandbox::new();
    let script = "trap 'echo saving; exit 7' TERM; echo ready; for _ in $(seq 600); do sleep 0.1; done";
    let mut child = sandbox.command(&["run", "--", "sh", "-c", script]).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "ready");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(lines.next().unwrap(), "saving");
    assert_eq!(child.wait().unwrap().code(), Some(7));
}

/// Signals are passed on in order, so a second copy of the first would come before the last.
#[test]
fn a_signal_to_the_whole_group_arrives_once() {
    for (signal, name) in [(Signal::HUP, "HUP"), (Signal::INT, "INT"), (Signal::USR1, "USR1")] {
        let sandbox = Sandbox::new();
        let script = format!(
            "trap 'echo got' {name}; trap 'exit 0' TERM; echo ready; for _ in $(seq 600); do sleep 0.1; done"
        );
        let mut child =
            sandbox.command(&["run", "--", "sh", "-c", &script]).process_group(0).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "ready");
        kill_process_group(Pid::from_child(&child), signal).unwrap();
        assert_eq!(lines.next().unwrap(), "got");
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(lines.next(), None, "{name}");
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn ends_with_the_command_while_a_background_job_floods_the_output() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&["run", "--", "sh", "-c", "yes & exit 4"]).spawn().unwrap();
    let mut output = child.stdout.take().unwrap();
    let status = loop {
        output.read_exact(&mut [0; 4096]).unwrap();
        if let Some(status) = child.try_wait().unwrap() {
            break status;
        }
    };
    assert_eq!(status.code(), Some(4));
}

#[test]
fn a_background_job_goes_on_printing_after_the_end() {
    let sandbox = Sandbox::new();
    let script = "exec 3<&0; (read word <&3; echo $word; echo done) & echo started";
    let mut child = sandbox.command(&["run", "--", "sh", "-c", script]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    assert!(child.wait().unwrap().success());
    input.write_all(b"late\n").unwrap();
    assert_eq!(std::io::read_to_string(child.stdout.take().unwrap()).unwrap(), "started\nlate\ndone\n");
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_fails_the_run() {
    let sandbox = Sandbox::new();
    for (script, code) in [("echo result", 1), ("echo result; exit 5", 5)] {
        let full_disk = File::options().write(true).open("/dev/full").unwrap();
        let output = sandbox.command(&["run", "--", "sh", "-c", script]).stdout(full_disk).output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(String::from_utf8_lossy(&output.stderr).contains("output was lost: No space left on device"));
    }
}

#[test]
fn waits_for_room_in_a_pipe_that_does_not_block() {
    let sandbox = Sandbox::new();
    let (mut source, end) = std::io::pipe().unwrap();
    fcntl_setfl(&end, OFlags::NONBLOCK).unwrap();
    let mut child = sandbox.command(&["run", "--", "seq", "100000"]).stdout(end).spawn().unwrap();
    // Byte by byte, which keeps the pipe full.
    let mut lines = 0;
    let mut byte = [0];
    while source.read(&mut byte).unwrap() == 1 {
        lines += usize::from(byte == *b"\n");
    }
    assert_eq!(lines, 100_000);
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_command_sees_a_closed_pipe() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&["run", "--", "yes"]).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().code(), Some(141));
}

#[test]
fn a_successful_run_gets_its_warnings_but_not_its_hints() {
    let sandbox = Sandbox::new();
    let after =
        |warning: &str| sandbox.run(&["run", "--", "echo", &format!("train.py:9: UserWarning: {warning}")]);
    let harmful = after("Detected call of `lr_scheduler.step()` before `optimizer.step()`.");
    assert_eq!(harmful.code, Some(0));
    assert!(harmful.stderr.contains("warning[scheduler-before-optimizer]"));
    assert_eq!(after("TypedStorage is deprecated. It will be removed in the future").stderr, "");
}

#[test]
fn the_command_still_sees_a_terminal() {
    let terminal = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&terminal).unwrap();
    pty::unlockpt(&terminal).unwrap();
    let name = pty::ptsname(&terminal, Vec::new()).unwrap();
    let screen = File::options().read(true).write(true).open(name.to_str().unwrap()).unwrap();
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["run", "--", "sh", "-c", "test -t 1 && test -t 2 && echo yes"]);
    let status = command.stdout(screen.try_clone().unwrap()).stderr(screen).status().unwrap();
    let mut shown = [0; 5];
    assert!(status.success());
    File::from(terminal).read_exact(&mut shown).unwrap();
    assert_eq!(&shown, b"yes\r\n");
}
