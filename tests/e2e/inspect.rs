//! `torchmedic run --inspect`, as far as it needs no Python. tests/inspect has the rest.
#![cfg(unix)]

use crate::support::{Sandbox, finish};

const SHOW_THE_PROBE: &str =
    r#"test -f "${PYTHONPATH%%:*}/sitecustomize.py" && echo "${PYTHONPATH#*:} $TORCHMEDIC_HANG_AFTER""#;

#[test]
fn puts_the_probe_before_the_users_path_and_says_if_nothing_loaded_it() {
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command(&["run", "--inspect", "--hang-after", "7", "--", "sh", "-c", SHOW_THE_PROBE]);
    command.env("PYTHONPATH", "/own/code");
    let outcome = finish(command, b"");
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(0), "/own/code 7\n"));
    assert!(outcome.stderr.contains("nothing was inspected"));
    assert_eq!(sandbox.data_folder().join("probe").read_dir().unwrap().count(), 1);
}

#[test]
fn works_without_a_data_folder() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["run", "--inspect", "--", "sh", "-c", SHOW_THE_PROBE]);
    command.env("TORCHMEDIC_HOME", sandbox.write("a-file", ""));
    assert_eq!(finish(command, b"").code, Some(0));
}

#[test]
fn hang_after_needs_inspect() {
    let outcome = Sandbox::new().run(&["run", "--hang-after", "7", "--", "true"]);
    assert_eq!(outcome.code, Some(2));
    assert!(outcome.stderr.contains("--inspect"));
}

#[test]
fn the_advice_shows_what_the_probe_saw_as_text() {
    let log = r#"Traceback (most recent call last):
  File "/job/train.py", line 4, in <module>
    loss = F.cross_entropy(scores, labels)
IndexError: Target 10 is out of bounds.

torchmedic inspect: IndexError raised at /job/train.py:4
torchmedic inspect: module ![x](y) is Loss()
torchmedic inspect: tensor labels is int64[8] on cpu, from 1 to 10
"#;
    let outcome = finish(Sandbox::new().command(&["scan", "--format", "json", "-"]), log.as_bytes());
    let expected = "**Inside the process:** It failed in `![x](y)`, `Loss`. On your line: `labels` is \
                    `int64[8] on cpu`, `from 1 to 10`.";
    assert!(outcome.json()["findings"][0]["advice"].as_str().unwrap().contains(expected));
}
