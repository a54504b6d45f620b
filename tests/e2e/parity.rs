//! The shell and the editor give the same findings for the same input.

use serde_json::{Value, json};

use crate::follow::Follower;
use crate::lsp::client::Editor;
use crate::lsp::{MISMATCH, SCRIPT, WARNING, failed_run};
use crate::support::Sandbox;

const SAMPLE: &str = include_str!("../../corpus/samples/ddp-failure.log");

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("code/train.py", SCRIPT);
    sandbox.write("other/train.py", SCRIPT);
    sandbox.write("torchmedic.toml", "path_map = { '/app' = 'code' }");
    sandbox
}

fn scan(sandbox: &Sandbox, path: &str) -> Vec<Value> {
    sandbox.run(&["scan", "--format", "json", path]).json()["findings"].as_array().unwrap().clone()
}

/// What a diagnostic of the protocol can say of a finding.
fn outline(finding: &Value) -> Value {
    let severity =
        ["error", "warning", "", "hint"].iter().position(|name| finding["severity"] == *name).unwrap() + 1;
    json!([finding["line"], severity, finding["card"], finding["message"]])
}

fn outline_of_diagnostic(diagnostic: &Value) -> Value {
    let line = diagnostic["range"]["start"]["line"].as_u64().unwrap() + 1;
    let message = diagnostic["message"].as_str().unwrap().lines().next();
    json!([line, diagnostic["severity"], diagnostic["code"], message])
}

fn without(mut finding: Value, keys: &[&str]) -> Value {
    for key in keys {
        finding.as_object_mut().unwrap().remove(*key);
    }
    for related in finding["related"].as_array_mut().unwrap() {
        related["path"] = Value::Null;
    }
    finding
}

/// Gives the findings, once every route has agreed on them.
#[track_caller]
fn check(log: &str) -> Vec<Value> {
    let sandbox = project();
    sandbox.write("train.log", log);
    let scanned = scan(&sandbox, "train.log");
    assert!(!scanned.is_empty());

    let follower = Follower::start(&sandbox, &["train.log"]);
    let followed: Vec<Value> = scanned.iter().map(|_| follower.next()).collect();
    assert_eq!(followed, scanned, "scan --follow");

    let mut editor = Editor::start(&sandbox);
    editor.await_status("logs", 1);
    let errors: Vec<Value> =
        scanned.iter().filter(|found| found["severity"] == "error").map(outline).collect();
    let shown = |editor: &mut Editor| -> Vec<Value> {
        editor.diagnostics("train.log").iter().map(outline_of_diagnostic).collect()
    };
    assert_eq!(shown(&mut editor), errors, "an unopened file");
    editor.open("train.log", "log", log);
    assert_eq!(shown(&mut editor), scanned.iter().map(outline).collect::<Vec<_>>(), "an open file");

    editor.run("1", "", log);
    editor.status();
    let streamed = editor.sent("torchmedic/streamFindings").pop().unwrap()["findings"].take();
    let streamed = streamed.as_array().unwrap().iter().cloned();
    let streamed: Vec<Value> =
        streamed.map(|found| without(found, &["path", "range", "extents", "location", "id"])).collect();
    assert_eq!(
        streamed,
        scanned.iter().map(|found| without(found.clone(), &["path"])).collect::<Vec<_>>(),
        "a stream"
    );
    scanned
}

#[test]
fn on_a_crash_whose_source_is_mapped() {
    let site = &check(&failed_run("/app/train.py"))[0]["site"];
    assert!(site["path"].as_str().unwrap().ends_with("project/code/train.py") && site["line"] == 4, "{site}");
}

#[test]
fn on_a_source_that_cannot_be_told_from_its_twin() {
    assert_eq!(check(&failed_run("/elsewhere/train.py"))[0]["site"], Value::Null);
}

#[test]
fn on_a_job_of_several_ranks() {
    assert_eq!(check(SAMPLE)[0]["ranks"], json!([1]));
}

#[test]
fn on_an_earlier_run_and_a_warning() {
    let findings = check(&format!("{}$ python train.py\n{WARNING}", failed_run("/app/train.py")));
    assert_eq!([&findings[0]["state"], &findings[1]["severity"]], ["earlier", "warning"]);
}

#[test]
fn on_a_folder_with_restarts_and_a_compiled_program() {
    let sandbox = project();
    sandbox.write("logs/a.out", format!("\x7fELF\n{MISMATCH}"));
    sandbox.write("logs/job/attempt_0/0/stderr.log", failed_run("/app/train.py"));
    sandbox.write("logs/job/attempt_1/0/stderr.log", "Loading the data set\n");
    let scanned = scan(&sandbox, "logs");
    assert_eq!(scanned.iter().map(|found| &found["state"]).collect::<Vec<_>>(), ["earlier"]);
    assert_eq!(Follower::start(&sandbox, &["logs"]).next(), scanned[0]);
    assert_eq!(Editor::start(&sandbox).await_status("logs", 2)["errors"], 0);
}
