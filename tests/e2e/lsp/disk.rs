//! Logs that the server finds and follows by itself.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::client::Editor;
use super::{MISMATCH, SCRIPT, WARNING, append, failed_run};
use crate::support::Sandbox;

fn make_old(path: &Path) {
    let last_month = SystemTime::now() - Duration::from_secs(30 * 86_400);
    File::options().write(true).open(path).unwrap().set_modified(last_month).unwrap();
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("train.py", SCRIPT);
    sandbox
}

#[test]
fn an_error_appended_to_an_unopened_log_marks_the_source_and_links_both_ways() {
    let sandbox = project();
    let output = failed_run("train.py");
    let (first_half, second_half) = output.split_at(output.len() - 60);
    let log = sandbox.write("logs/slurm-7.out", first_half);
    let mut editor = Editor::start(&sandbox);
    editor.await_status("logs", 1);
    append(&log, second_half);
    editor.wait(|editor| {
        editor.sent("torchmedic/status").pop().filter(|status| status["failures"][0]["message"] == MISMATCH)
    });
    let in_source = &editor.await_lines("train.py", &[3])[0];
    let in_log = &editor.await_lines("logs/slurm-7.out", &[6])[0];
    let place = |name, found: &serde_json::Value| json!({ "uri": editor.uri(name), "range": found["range"] });
    assert_eq!(in_source["relatedInformation"][0]["location"], place("logs/slurm-7.out", in_log));
    assert_eq!(in_log["relatedInformation"][0]["location"], place("train.py", in_source));
    assert!(editor.hover("train.py", 3, 8).contains("Seen in `slurm-7.out:7`"));
}

#[test]
fn the_mark_ends_with_the_log_and_returns_with_a_new_failure() {
    let sandbox = project();
    let mut editor = Editor::start(&sandbox);
    let rotate =
        |log: &Path| fs::rename(log, log.with_extension("log.1")).and_then(|()| fs::write(log, "")).unwrap();
    let endings: [&dyn Fn(&Path); 5] = [
        &|log| fs::write(log, "").unwrap(),
        &|log| fs::write(log, "a longer and healthy run\n".repeat(100)).unwrap(),
        &|log| append(log, "$ python train.py\nLoading the data set\n"),
        &|log| fs::remove_file(log).unwrap(),
        &rotate,
    ];
    for end in endings {
        let log = sandbox.write("runs/new/train.log", failed_run("train.py"));
        editor.await_lines("train.py", &[3]);
        end(&log);
        editor.await_lines("train.py", &[]);
        editor.await_lines("runs/new/train.log", &[]);
    }
}

#[test]
fn an_old_log_counts_only_while_open_or_for_what_is_added() {
    let sandbox = project();
    let old = sandbox.write("old.log", failed_run("train.py"));
    make_old(&old);
    sandbox.write("fresh.log", "");
    let mut editor = Editor::start(&sandbox);
    assert_eq!(editor.await_status("logs", 1)["errors"], 0);

    editor.open("old.log", "log", &failed_run("train.py"));
    editor.await_lines("train.py", &[3]);
    editor.await_status("logs", 2);
    editor.close("old.log");
    editor.await_status("logs", 1);
    editor.check("train.py", &[]);

    append(&old, "requeued\n");
    assert_eq!(editor.await_status("logs", 2)["errors"], 0);
    append(&old, &failed_run("train.py"));
    editor.await_lines("train.py", &[3]);
}

#[cfg(unix)]
#[test]
fn a_log_that_gives_no_events_is_polled() {
    let (sandbox, elsewhere) = (project(), Sandbox::new());
    // As on NFS, a write under the other name gives no event in the workspace's folder.
    let other_name = elsewhere.write("train.log", "");
    fs::hard_link(&other_name, sandbox.folder().join("train.log")).unwrap();
    let mut editor = Editor::start(&sandbox);
    editor.await_status("logs", 1);
    append(&other_name, &failed_run("train.py"));
    editor.await_lines("train.py", &[3]);
}

#[test]
fn the_logs_of_one_job_give_one_failure() {
    let sandbox = project();
    let follower =
        "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [192.0.2.11]:40122\n";
    sandbox.write("job/0/stderr.log", follower);
    sandbox.write("job/1/stderr.log", failed_run("train.py"));
    let mut editor = Editor::start(&sandbox);
    assert_eq!(editor.await_status("logs", 2)["errors"], 1);
    editor.check("job/0/stderr.log", &[]);
    editor.open("job/0/stderr.log", "log", follower);
    editor.check("job/0/stderr.log", &[0]);
    assert_eq!(editor.status()["errors"], 1);
}

#[test]
fn a_warning_in_an_unopened_log_shows_only_on_its_source_line() {
    let sandbox = project();
    sandbox.write("train.log", WARNING);
    let mut editor = Editor::start(&sandbox);
    assert_eq!(editor.await_lines("train.py", &[3])[0]["severity"], 2);
    editor.check("train.log", &[]);
}

#[test]
fn a_log_too_large_to_sync_is_read_from_disk_and_placed_as_the_client_counts() {
    let sandbox = Sandbox::new();
    make_old(&sandbox.write("huge.log", format!("10%\r20%\r30%\n{MISMATCH}\n")));
    sandbox.write("huge.csv", MISMATCH);
    let mut editor = Editor::start(&sandbox);
    editor
        .notify("torchmedic/openFiles", json!({ "uris": [editor.uri("huge.log"), editor.uri("huge.csv")] }));
    editor.await_lines("huge.log", &[3]);
    assert!(editor.hover("huge.log", 3, 0).contains("**Fix:**"));
    assert_eq!(editor.status()["logs"], 1);
    editor.notify("torchmedic/openFiles", json!({ "uris": [] }));
    editor.await_lines("huge.log", &[]);
}

#[test]
fn settings_add_places_and_leave_others_out() {
    let (sandbox, elsewhere) = (Sandbox::new(), Sandbox::new());
    let watch =
        [elsewhere.folder().join("runs/*/console.txt"), elsewhere.folder().join("later"), "out.txt".into()];
    sandbox.write("torchmedic.toml", format!("watch = {}\nignore = ['archive', '*.err']", json!(watch)));
    for unwanted in ["deep/archive/a.log", "a.err", ".git/a.log", "env/pyvenv.cfg", "env/lib/a.log"] {
        sandbox.write(unwanted, MISMATCH);
    }
    sandbox.write("a.out", format!("\x7fELF\n{MISMATCH}"));
    elsewhere.write("runs/1/other.log", MISMATCH);
    elsewhere.write("runs/1/console.txt", "");
    let mut editor = Editor::start(&sandbox);
    editor.await_status("logs", 1);
    elsewhere.write("later/a.log", "");
    sandbox.write("out.txt", "");
    assert_eq!(editor.await_status("logs", 3)["errors"], 0);
}

#[cfg(unix)]
#[test]
fn links_out_of_the_workspace_are_followed_and_loops_are_not() {
    use std::os::unix::fs::symlink;
    let (sandbox, scratch) = (Sandbox::new(), Sandbox::new());
    sandbox.write("wandb/run-1/files/output.log", "");
    scratch.write("a.log", MISMATCH);
    for (target, link) in
        [("run-1".into(), "wandb/latest-run"), (sandbox.folder(), "loop"), (scratch.folder(), "logs")]
    {
        symlink(target, sandbox.folder().join(link)).unwrap();
    }
    symlink(sandbox.folder(), scratch.folder().join("back")).unwrap();
    let mut editor = Editor::start(&sandbox);
    editor.await_lines("logs/a.log", &[0]);
    editor.await_status("logs", 2);
}

#[test]
fn a_data_set_is_not_crawled_to_its_end_and_the_user_is_told() {
    let sandbox = Sandbox::new();
    sandbox.write("train.log", MISMATCH);
    (0..10_000).for_each(|class| fs::create_dir_all(sandbox.folder().join(format!("data/{class}"))).unwrap());
    let mut editor = Editor::start(&sandbox);
    editor.await_notice("no more than 10000 folders");
    editor.await_lines("train.log", &[0]);
}

#[test]
fn of_too_many_logs_the_newest_are_followed_and_the_user_is_told() {
    let sandbox = Sandbox::new();
    (0..10_000).for_each(|job| make_old(&sandbox.write(format!("slurm-{job}.out"), "")));
    sandbox.write("slurm-10000.out", MISMATCH);
    let mut editor = Editor::start(&sandbox);
    editor.await_notice("more than 10000 logs");
    editor.await_lines("slurm-10000.out", &[0]);
}

#[test]
fn workspace_folders_come_and_go() {
    let (sandbox, other) = (Sandbox::new(), project());
    other.write("train.log", failed_run("/app/train.py"));
    let mut editor = Editor::start_with(&sandbox, json!({ "rootUri": null }));
    let folders = json!([{ "uri": editor.uri(other.folder().to_str().unwrap()), "name": "other" }]);
    let script = other.folder().join("train.py").display().to_string();
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": folders, "removed": [] } }),
    );
    editor.await_lines(&script, &[3]);
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": [], "removed": folders } }),
    );
    editor.await_lines(&script, &[]);
}

#[test]
fn a_resubmitted_job_takes_the_mark_until_it_fails_too() {
    let sandbox = project();
    sandbox.write("train-5001.out", failed_run("train.py"));
    let mut editor = Editor::start(&sandbox);
    editor.await_lines("train.py", &[3]);
    let log = sandbox.write("train-5002.out", "");
    editor.await_status("logs", 2);
    editor.check("train.py", &[3]);
    append(&log, "Loading the data set\n");
    editor.await_lines("train.py", &[]);
    editor.check("train-5001.out", &[]);
    append(&log, &failed_run("train.py"));
    editor.await_lines("train.py", &[3]);
}

#[test]
fn the_status_says_when_its_list_of_failures_is_cut() {
    let sandbox = project();
    for job in 5000..5101 {
        sandbox.write(format!("slurm-{job}.out"), failed_run(&format!("{job}.py")));
    }
    let status = Editor::start(&sandbox).await_status("errors", 101);
    assert_eq!(status["failures"].as_array().unwrap().len(), 100);
    assert_eq!(status["notices"], json!(["only the first 100 failures are listed"]));
}

#[test]
fn a_log_watched_from_beside_the_workspace_has_its_plain_address() {
    let sandbox = Sandbox::new();
    sandbox.write("code/torchmedic.toml", "watch = ['../jobs/*.txt']");
    sandbox.write("jobs/a.txt", MISMATCH);
    let root = json!({ "rootUri": null, "rootPath": sandbox.folder().join("code") });
    Editor::start_with(&sandbox, root).await_lines("jobs/a.txt", &[0]);
}
