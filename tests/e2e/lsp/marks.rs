//! Which source line is marked, and for how long.

use serde_json::{Value, json};

use super::client::{Editor, range};
use super::{CARD, MISMATCH, SCRIPT, WARNING, append, failed_run};
use crate::support::Sandbox;

/// Runs a script that its traceback calls `path`, among these files, and expects this mark or none.
#[track_caller]
fn check(path: &str, files: &[(&str, &str)], expect: Option<(&str, u64)>) {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| drop(sandbox.write(name, text)));
    // The mark from this log needs the list of all Python files, so it shows that the list is there.
    sandbox.write("sentinel.py", SCRIPT);
    sandbox.write("sentinel.log", failed_run("/elsewhere/sentinel.py"));
    let mut editor = Editor::start(&sandbox);
    editor.await_lines("sentinel.py", &[3]);
    editor.run("1", "sbatch job.sh", &failed_run(path));
    for (name, _) in files {
        editor.check(name, expect.filter(|(marked, _)| marked == name).map(|(_, line)| line).as_slice());
    }
}

#[test]
fn paths_of_other_machines_are_mapped_by_their_longest_suffix() {
    check("./jobs/../train.py", &[("train.py", SCRIPT), ("old/train.py", SCRIPT)], Some(("train.py", 3)));
    check("/app/train.py", &[("src/train.py", SCRIPT)], Some(("src/train.py", 3)));
    check(r"C:\work\b\train.py", &[("a/train.py", SCRIPT), ("b/train.py", SCRIPT)], Some(("b/train.py", 3)));
    check("/app/train.py", &[("a/train.py", SCRIPT), ("b/train.py", "pass")], Some(("a/train.py", 3)));
    check("/app/train.py", &[("a/train.py", SCRIPT), ("b/train.py", SCRIPT)], None);
}

#[test]
fn copies_and_other_projects_are_told_from_the_original() {
    let tracked = ("wandb/run-1/files/code/train.py", SCRIPT);
    check("/app/train.py", &[("train.py", SCRIPT), tracked], Some(("train.py", 3)));
    let elsewhere = Sandbox::new();
    let outside = elsewhere.write("train.py", SCRIPT).display().to_string();
    check(&outside, &[("train.py", SCRIPT)], Some(("train.py", 3)));
    check(&outside, &[("train.py", "def f():\n    return head(features)\n")], None);
}

#[test]
fn a_setting_maps_what_a_suffix_cannot() {
    let settings = ("torchmedic.toml", "path_map = { '/app' = 'b' }");
    check(
        "/app/train.py",
        &[settings, ("a/train.py", SCRIPT), ("b/train.py", SCRIPT)],
        Some(("b/train.py", 3)),
    );
}

#[test]
fn the_code_in_the_traceback_must_be_the_code_in_the_file() {
    check("train.py", &[("train.py", &SCRIPT.replace("head(", "tail("))], None);
    check("train.py", &[("train.py", &format!("import os\n{SCRIPT}"))], Some(("train.py", 4)));
    check("train.py", &[("train.py", &format!("import os\n{SCRIPT}{SCRIPT}"))], None);
    check("train.py", &[("train.py", &SCRIPT.replace('\n', "\r\n"))], Some(("train.py", 3)));
}

#[test]
fn the_mark_follows_edits_until_its_own_line_is_changed() {
    let sandbox = Sandbox::new();
    sandbox.write("train.py", SCRIPT);
    let log = sandbox.write("train.log", failed_run("train.py"));
    let mut editor = Editor::start(&sandbox);
    editor.open("train.py", "python", SCRIPT);
    let mark = &editor.await_lines("train.py", &[3])[0];
    assert_eq!((&mark["range"], &mark["code"]), (&range((3, 4), (3, 25)), &json!(CARD)));
    assert!(mark["message"].as_str().unwrap().starts_with(MISMATCH));
    let card = editor.hover("train.py", 3, 12);
    assert!(card.contains("**Fix:**") && !card.contains("**Where:**"), "{card}");

    editor.edit("train.py", range((0, 0), (0, 0)), "import os\nimport sys\n");
    editor.check("train.py", &[5]);
    assert!(editor.hover("train.py", 5, 12).contains("`train.py` has changed since"));
    editor.edit("train.py", range((5, 24), (5, 24)), ".T");
    editor.check("train.py", &[]);

    editor.open("train.log", "log", &failed_run("train.py"));
    append(&log, &WARNING.replace("train.py", "other.py"));
    assert_eq!(editor.await_status("warnings", 1)["errors"], 0);
    editor.check("train.py", &[]);
    editor.close("train.py");
    editor.check("train.py", &[3]);
}

#[test]
fn the_mark_follows_an_unopened_file_on_disk() {
    let sandbox = Sandbox::new();
    let replace =
        |text: &str| std::fs::rename(sandbox.write("new", text), sandbox.folder().join("train.py")).unwrap();
    replace(SCRIPT);
    let mut editor = Editor::start(&sandbox);
    editor.run("1", "python train.py", &failed_run("train.py"));
    editor.check("train.py", &[3]);
    replace(&format!("import os\n{SCRIPT}\nprint()\n"));
    editor.await_lines("train.py", &[4]);
    replace("pass\n");
    editor.await_lines("train.py", &[]);
}

#[test]
fn with_no_workspace_an_open_log_marks_an_open_file() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start_with(&sandbox, json!({ "rootUri": null }));
    editor.open("untitled:1", "plaintext", &failed_run("/app/train.py"));
    editor.open("train.py", "python", SCRIPT);
    editor.await_lines("train.py", &[3]);
    editor.edit("untitled:1", Value::Null, "");
    editor.check("train.py", &[]);
}

#[cfg(unix)]
#[test]
fn a_file_reached_through_a_link_is_marked_as_the_editor_spells_it() {
    for (root, run_from) in [("link", "real"), ("real", "link")] {
        let sandbox = Sandbox::new();
        sandbox.write("real/train.py", format!("import os\n{SCRIPT}"));
        std::os::unix::fs::symlink("real", sandbox.folder().join("link")).unwrap();
        let script = sandbox.folder().join(run_from).join("train.py");
        sandbox.write("real/train.log", failed_run(&script.to_string_lossy()));
        let mut editor =
            Editor::start_with(&sandbox, json!({ "rootUri": null, "rootPath": sandbox.folder().join(root) }));
        editor.await_lines(&format!("{root}/train.py"), &[4]);
    }
}

#[test]
fn a_source_file_too_large_to_mark_is_announced() {
    let sandbox = Sandbox::new();
    sandbox.write("train.py", format!("{SCRIPT}{}", " ".repeat(16 << 20)));
    sandbox.write("train.log", failed_run("train.py"));
    Editor::start(&sandbox).await_notice("more than 16 MiB");
}
