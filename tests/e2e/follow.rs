//! `scan --follow`

use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::lsp::{MISMATCH, append, failed_run};
use crate::support::{Sandbox, finish};

const NO_KERNEL: &str =
    "RuntimeError: CUDA error: no kernel image is available for execution on the device\n";

pub struct Follower {
    child: Child,
    lines: Receiver<String>,
}

impl Follower {
    pub fn start(sandbox: &Sandbox, paths: &[&str]) -> Self {
        let mut child =
            sandbox.command(&[&["scan", "--follow", "--format", "json"], paths].concat()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    pub fn next(&self) -> Value {
        let line = self.lines.recv_timeout(Duration::from_secs(120)).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["findings"][0].take()
    }

    /// Expects the next line of output to be a finding at this place.
    #[track_caller]
    fn check(&self, path: &str, line: u64) {
        let finding = self.next();
        assert_eq!((&finding["path"], &finding["line"]), (&json!(path), &json!(line)));
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

#[test]
fn prints_each_failure_once_as_a_file_grows_and_is_rewritten() {
    let sandbox = Sandbox::new();
    let log = sandbox.write("console.txt", failed_run("train.py"));
    let follower = Follower::start(&sandbox, &["console.txt"]);
    follower.check("console.txt", 7);
    append(&log, &format!("$ python train.py\n{NO_KERNEL}"));
    follower.check("console.txt", 9);
    sandbox.write("console.txt", failed_run("train.py"));
    follower.check("console.txt", 7);
}

#[test]
fn takes_up_logs_that_appear_later() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/slurm-1001.out", MISMATCH);
    let follower = Follower::start(&sandbox, &["logs", "later.txt"]);
    follower.check("logs/slurm-1001.out", 1);
    sandbox.write("logs/new/slurm-1002.out", NO_KERNEL);
    follower.check("logs/new/slurm-1002.out", 1);
    sandbox.write("later.txt", NO_KERNEL);
    follower.check("later.txt", 1);
}

#[test]
fn reports_on_a_pipe_before_it_closes_and_ends_with_it() {
    let sandbox = Sandbox::new();
    let mut follower = Follower::start(&sandbox, &["-"]);
    follower.child.stdin.as_mut().unwrap().write_all(failed_run("train.py").as_bytes()).unwrap();
    follower.check("-", 7);
    assert_eq!(follower.child.wait().unwrap().code(), Some(1));
    assert!(follower.lines.recv().is_err(), "it is not printed again");
}

#[test]
fn prints_the_card_as_text() {
    let outcome = finish(Sandbox::new().command(&["scan", "--follow"]), MISMATCH.as_bytes());
    assert!(outcome.stdout.starts_with("error[matmul-shape-mismatch]") && outcome.stdout.contains("Fix:"));
}
