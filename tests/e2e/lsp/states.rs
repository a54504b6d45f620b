//! The editor shows what is wrong now, once, and a restart changes nothing.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::client::{Editor, range};
use super::{CARD, SCRIPT, WARNING, append, failed_run};
use crate::support::Sandbox;

const HEALTHY: &str = "Loading the data set\nDone\n";

fn date(path: &Path, minutes_ago: u64) {
    let then = SystemTime::now() - Duration::from_secs(60 * minutes_ago);
    File::options().write(true).open(path).unwrap().set_modified(then).unwrap();
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    date(&sandbox.write("train.py", SCRIPT), 60);
    sandbox
}

/// Changes the file, and leaves the line that failed as it is.
fn mend(sandbox: &Sandbox) {
    sandbox.write("train.py", SCRIPT.replace("step(None)", "step(load())"));
}

/// Starts a server, and waits until it has read this many logs.
fn reload(sandbox: &Sandbox, logs: u64) -> Editor {
    let mut editor = Editor::start(sandbox);
    editor.await_status("logs", logs);
    editor
}

#[track_caller]
fn check_current(editor: &mut Editor) {
    let marks = editor.diagnostics("train.py");
    assert_eq!((marks.len(), &marks[0]["severity"], &editor.status()["errors"]), (1, &json!(1), &json!(1)));
}

#[track_caller]
fn check_nothing_current(editor: &mut Editor) {
    editor.check("train.py", &[]);
    assert_eq!(editor.status()["errors"], 0);
}

/// Runs the command of the code action whose title starts so.
#[track_caller]
fn choose(editor: &mut Editor, name: &str, line: usize, title: &str) {
    let actions = editor.actions(name, line);
    let is_it = |action: &&Value| action["title"].as_str().unwrap().starts_with(title);
    let command = &actions.as_array().unwrap().iter().find(is_it).unwrap()["command"];
    let id = editor.command(command["command"].as_str().unwrap(), command["arguments"].clone());
    editor.response(id);
}

#[test]
fn a_job_that_succeeds_after_a_mend_ends_those_that_failed() {
    for first in [1, 10_001] {
        let sandbox = project();
        let log = |job: u64| format!("slurm-{}.out", first + job);
        for (job, node) in [(0, "gpu-ash"), (1, "gpu-birch")] {
            date(
                &sandbox.write(log(job), format!("Running on {node}\n{}", failed_run("train.py"))),
                30 - job,
            );
        }
        let mut editor = reload(&sandbox, 2);
        check_current(&mut editor);

        mend(&sandbox);
        sandbox.write(log(2), format!("Running on gpu-cedar\n{HEALTHY}"));
        editor.await_status("logs", 3);
        editor.await_lines("train.py", &[]);
        for editor in [&mut editor, &mut reload(&sandbox, 3)] {
            check_nothing_current(editor);
            editor.check(&log(1), &[]);
        }
    }
}

#[test]
fn a_plain_rerun_ends_a_logged_failure_for_good_and_a_new_failure_is_new() {
    let sandbox = project();
    let mut editor = Editor::start(&sandbox);
    editor.run("1", "python train.py 2>&1 | tee train.log", &failed_run("train.py"));
    date(&sandbox.write("train.log", failed_run("train.py")), 0);
    editor.await_lines("train.log", &[6]);
    editor.run("2", "python train.py", HEALTHY);
    check_nothing_current(&mut editor);
    let earlier = editor.sent("torchmedic/streamFindings").pop().unwrap();
    assert!(earlier["findings"][0]["advice"].as_str().unwrap().contains("from an earlier run"));
    drop(editor);
    check_nothing_current(&mut reload(&sandbox, 1));

    sandbox.write("train.log", failed_run("train.py").replace("data set", "larger data set"));
    check_current(&mut reload(&sandbox, 1));
}

#[test]
fn a_program_is_known_by_its_entry_script_whatever_started_it() {
    let sandbox = project();
    sandbox.write("run.sh", "set -e\npython -u \\\n  train.py --lr 0.1\n");
    let mut editor = Editor::start(&sandbox);
    for (failing, mending) in [("bash run.sh", "python train.py"), ("python train.py", "./run.sh")] {
        editor.run("1", failing, &failed_run("train.py"));
        check_current(&mut editor);
        editor.run("2", mending, HEALTHY);
        check_nothing_current(&mut editor);
    }
}

#[test]
fn printing_an_old_log_is_no_failure() {
    let sandbox = project();
    let mut editor = Editor::start(&sandbox);
    editor.run("1", "cat /archive/slurm-7.out", &failed_run("train.py"));
    check_nothing_current(&mut editor);
    assert_eq!(editor.sent("torchmedic/streamFindings")[0]["findings"][0]["state"], "replayed");
}

#[test]
fn help_an_unrelated_job_and_an_undone_edit_leave_the_mark() {
    let sandbox = project();
    let banner = "Welcome to the cluster\nLoading modules\n";
    date(&sandbox.write("slurm-1.out", format!("{banner}{}", failed_run("train.py"))), 30);
    let mut editor = reload(&sandbox, 1);
    editor.run("1", "python train.py --help", "usage: train.py [-h]\n");
    check_current(&mut editor);

    sandbox.write("slurm-2.out", format!("{banner}Resizing the images\n"));
    editor.await_status("logs", 2);
    check_current(&mut editor);

    editor.open("train.py", "python", SCRIPT);
    editor.edit("train.py", range((3, 15), (3, 15)), "x");
    check_nothing_current(&mut editor);
    editor.edit("train.py", range((3, 15), (3, 16)), "");
    check_current(&mut editor);

    sandbox.write("train.py", SCRIPT);
    check_current(&mut reload(&sandbox, 2));
}

#[test]
fn a_changed_file_leaves_a_hint_that_says_so_until_the_failure_comes_again() {
    let sandbox = project();
    let log = sandbox.write("train.log", failed_run("train.py"));
    date(&log, 30);
    mend(&sandbox);
    let mut editor = reload(&sandbox, 1);
    let mark = &editor.await_lines("train.py", &[3])[0];
    assert!(mark["message"].as_str().unwrap().ends_with("train.py has changed since this run."));
    assert_eq!((&mark["severity"], &editor.status()["errors"]), (&json!(4), &json!(0)));

    let scanned = sandbox.run(&["scan", "--format", "json", "train.log"]);
    assert_eq!((scanned.code, &scanned.json()["findings"][0]["state"]), (Some(1), &json!("changed")));

    append(&log, &failed_run("train.py"));
    editor.await_status("errors", 1);
    check_current(&mut editor);
}

#[test]
fn the_members_of_a_sweep_do_not_clear_each_other() {
    let sandbox = project();
    date(&sandbox.write("train-50001_1.out", failed_run("train.py")), 30);
    date(&sandbox.write("tune-50002.out", format!("lr=0.1\n{}", failed_run("train.py"))), 30);
    sandbox.write("train-50001_2.out", HEALTHY);
    sandbox.write("tune-50003.out", format!("lr=0.01\n{HEALTHY}"));
    let mut editor = reload(&sandbox, 4);
    check_current(&mut editor);
    assert_eq!(editor.status()["failures"][0]["count"], 2);
}

#[test]
fn each_problem_shows_once_with_its_count_and_its_latest_log() {
    let sandbox = project();
    for job in 0..30 {
        let output = if job < 10 { failed_run("train.py") } else { WARNING.to_owned() };
        date(&sandbox.write(format!("slurm-{}.out", 10_000 + job), output), 40 - job);
    }
    let client = json!({ "client": { "notifications": true, "counts_once": true } });
    let mut editor = Editor::start_with(&sandbox, json!({ "initializationOptions": client }));
    editor.await_status("logs", 30);
    let status = editor.status();
    let [error, warning] = &status["failures"].as_array().unwrap()[..] else { panic!("{status}") };
    assert_eq!([&status["errors"], &status["warnings"], &error["count"], &warning["count"]], [1, 1, 10, 20]);
    assert_eq!(error["log"]["uri"], editor.uri("slurm-10009.out"));

    let mut listed = editor.diagnostics("train.py");
    listed.extend((10_000..10_030).flat_map(|job| editor.diagnostics(&format!("slurm-{job}.out"))));
    assert_eq!(editor.diagnostics("slurm-10000.out")[0]["severity"], 4);
    listed.retain(|diagnostic| diagnostic["severity"] != 4);
    assert_eq!(listed.len(), 2);
    assert!(
        editor.hover("train.py", 3, 8).contains("Seen 10 times, last in `slurm-10009.out:7`, 31 minutes ago")
    );
}

#[test]
fn what_is_cleared_or_dismissed_stays_so_and_no_text_is_stored() {
    let clear = |editor: &mut Editor| {
        let id = editor.command("torchmedic.clear", json!([]));
        editor.response(id);
    };
    let dismiss = |editor: &mut Editor| choose(editor, "train.py", 3, "Dismiss");
    let mute = |editor: &mut Editor| choose(editor, "train.py", 3, &format!("Mute {CARD}"));
    let ways: [&dyn Fn(&mut Editor); 3] = [&clear, &dismiss, &mute];
    for be_rid_of_it in ways {
        let sandbox = project();
        let log = sandbox.write("secret.log", failed_run("train.py"));
        let mut editor = reload(&sandbox, 1);
        be_rid_of_it(&mut editor);
        check_nothing_current(&mut editor);
        drop(editor);

        append(&log, "Cleaning up\n");
        let mut editor = reload(&sandbox, 1);
        check_nothing_current(&mut editor);
        let stored = fs::read_to_string(sandbox.data_folder().join("dismissals.json")).unwrap();
        assert!(["secret", "train", "mat1", "head"].iter().all(|word| !stored.contains(word)), "{stored}");

        editor.command("torchmedic.restore", json!([]));
        check_current(&mut editor);
    }
}

#[test]
fn a_background_failure_gives_one_notification_that_leads_to_both_lines() {
    let sandbox = project();
    date(&sandbox.write("before.log", "IndexError: Target 7 is out of bounds.\n"), 30);
    let mut editor = reload(&sandbox, 1);
    sandbox.write("seed1.log", failed_run("train.py"));
    sandbox.write("seed2.log", failed_run("train.py"));
    let alert = editor.message(|message| message["method"] == "window/showMessageRequest");
    let text = alert["params"]["message"].as_str().unwrap();
    assert!(text.contains(".log:7") && text.contains("train.py:4") && !text.contains("other"), "{text}");

    let pressed = json!({ "jsonrpc": "2.0", "id": alert["id"], "result": alert["params"]["actions"][0] });
    editor.send_body(pressed.to_string().as_bytes());
    let shown = editor.message(|message| message["method"] == "window/showDocument");
    assert_eq!(shown["params"]["uri"], editor.uri("train.py"));

    // The second kind of failure shows that the time for a repeat of the first has passed.
    sandbox.write("seed3.log", failed_run("train.py"));
    sandbox.write(
        "later.log",
        "RuntimeError: CUDA error: no kernel image is available for execution on the device\n",
    );
    editor.message(|message| message["params"]["message"].to_string().contains("later.log:1"));
    assert_eq!(editor.sent("window/showMessageRequest").len(), 2);
}

#[test]
fn a_plain_python_error_counts_only_in_a_pytorch_project() {
    let output = failed_run("train.py").replace(super::MISMATCH, "KeyError: 'label'");
    for (requirement, errors) in [("django>=5\n", 0), ("torch==2.16.0\n", 1)] {
        let sandbox = project();
        sandbox.write("requirements.txt", requirement);
        let mut editor = Editor::start(&sandbox);
        editor.run("1", "python train.py", &output);
        assert_eq!(
            (editor.diagnostics("train.py").len(), &editor.status()["errors"]),
            (errors, &json!(errors))
        );
    }
}

#[test]
fn a_new_run_is_found_among_more_old_ones_than_are_searched() {
    let sandbox = project();
    for run in 0..10_001 {
        fs::create_dir_all(sandbox.folder().join(format!("wandb/run-{run}"))).unwrap();
    }
    let mut editor = Editor::start(&sandbox);
    editor.await_notice("no more than 10000 folders");
    sandbox.write("wandb/run-new/files/output.log", failed_run("train.py"));
    editor.await_lines("train.py", &[3]);
}
