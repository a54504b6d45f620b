//! Terminals, notebook cells and debuggers.

use serde_json::{Value, json};

use super::client::{Editor, range};
use super::{CARD, MISMATCH, SCRIPT, failed_run};
use crate::support::Sandbox;

fn project() -> (Sandbox, Editor) {
    let sandbox = Sandbox::new();
    sandbox.write("train.py", SCRIPT);
    let editor = Editor::start(&sandbox);
    (sandbox, editor)
}

fn findings(editor: &mut Editor, id: &str) -> Value {
    editor.status();
    editor.sent("torchmedic/streamFindings").iter().rfind(|sent| sent["id"] == id).unwrap()["findings"]
        .clone()
}

#[test]
fn a_running_command_marks_the_source_until_it_is_rerun() {
    let (sandbox, mut editor) = project();
    editor.run("1", "python train.py", "");
    for chunk in failed_run("train.py").replace('\n', "\r\n").as_bytes().chunks(7) {
        editor
            .notify("torchmedic/streamAppend", json!({ "id": "1", "text": str::from_utf8(chunk).unwrap() }));
    }
    let finding = &findings(&mut editor, "1")[0];
    assert_eq!((&finding["card"], &finding["range"]), (&json!(CARD), &range((6, 0), (6, MISMATCH.len()))));
    assert_eq!(
        finding["location"],
        json!({ "uri": editor.uri("train.py"), "range": range((3, 4), (3, 25)) })
    );

    editor.run("2", "git diff train.py", "");
    editor.check("train.py", &[3]);
    editor.run("3", "python train.py --width 2304", "Loading the data set\n");
    editor.check("train.py", &[]);
    assert_eq!(findings(&mut editor, "1")[0]["earlier"], true);
    editor.notify("torchmedic/streamForget", json!({ "id": "3" }));
    editor.check("train.py", &[]);

    editor.run("4", "python train.py", &failed_run("train.py"));
    editor.check("train.py", &[3]);
    editor.notify("torchmedic/streamForget", json!({ "id": "4" }));
    editor.check("train.py", &[]);
    assert_eq!(findings(&mut editor, "4"), json!([]));
    assert!(!sandbox.data_folder().exists(), "nothing is written");
}

#[test]
fn an_error_by_three_routes_shows_once_and_a_rerun_ends_them_all() {
    let (sandbox, mut editor) = project();
    editor.run("terminal", "python train.py | tee train.log", &failed_run("train.py"));
    editor.run("debugger", "", &failed_run("train.py"));
    sandbox.write("train.log", failed_run("train.py"));
    editor.await_lines("train.log", &[6]);
    editor.check("train.py", &[3]);
    let status = editor.status();
    let failure = &status["failures"][0];
    assert_eq!(
        (&status["errors"], &failure["stream"], &failure["log"]["uri"]),
        (&json!(1), &json!("terminal"), &json!(editor.uri("train.log")))
    );

    editor.run("again", "python train.py", "");
    editor.check("train.py", &[]);
    assert_eq!(editor.status()["errors"], 0);
}

#[test]
fn a_screen_that_is_sent_again_and_again_keeps_its_failure() {
    let (_sandbox, mut editor) = project();
    let show = |editor: &mut Editor, screen: &str| {
        editor.notify("torchmedic/streamAppend", json!({ "id": "1", "text": "", "tail": screen }))
    };
    let screen = format!("$ python train.py\n{}", failed_run("train.py"));
    editor.open("train.py", "python", SCRIPT);
    show(&mut editor, &format!("{screen}$ "));
    editor.check("train.py", &[3]);
    editor.edit("train.py", range((3, 4), (3, 4)), "#");
    show(&mut editor, &format!("{screen}$ ls"));
    editor.check("train.py", &[]);
    editor.edit("train.py", Value::Null, SCRIPT);
    show(&mut editor, &format!("{screen}{screen}"));
    editor.check("train.py", &[3]);
    show(&mut editor, &format!("{screen}{screen}$ python train.py\nLoading the data set\n"));
    editor.check("train.py", &[]);
}

#[test]
fn a_cell_error_marks_the_cell_that_holds_the_line() {
    let (_sandbox, mut editor) = project();
    let cells = ["vscode-notebook-cell:/n.ipynb#a", "vscode-notebook-cell:/n.ipynb#b"];
    editor.open(cells[0], "python", "def step(features):\n    return head(features)");
    editor.open(cells[1], "python", "step(None)");
    editor.notify("torchmedic/notebook", json!({ "uri": editor.uri("n.ipynb"), "cells": cells }));
    let output = format!(
        "{}\nRuntimeError                    Traceback (most recent call last)\nCell In[2], line 1\n----> 1 step(None)\n\n\
         Cell In[1], line 2, in step(features)\n      1 def step(features):\n----> 2     return head(features)\n\n{MISMATCH}\n",
        "-".repeat(75)
    );
    editor.notify("torchmedic/streamStart", json!({ "id": "1", "cell": cells[1] }));
    editor.notify("torchmedic/streamAppend", json!({ "id": "1", "text": output }));
    editor.check(cells[0], &[1]);
    editor.notify("torchmedic/streamStart", json!({ "id": "2", "cell": cells[1] }));
    editor.check(cells[0], &[]);
}

#[test]
fn clear_ends_every_failure_so_far_and_no_later_one() {
    let (sandbox, mut editor) = project();
    sandbox.write("other.log", MISMATCH);
    editor.await_lines("other.log", &[0]);
    editor.run("1", "python train.py", &failed_run("train.py"));
    editor.check("train.py", &[3]);
    editor.command("torchmedic.clear", json!([]));
    editor.check("train.py", &[]);
    editor.check("other.log", &[]);
    assert_eq!(findings(&mut editor, "1"), json!([]));
    editor.notify("torchmedic/streamAppend", json!({ "id": "1", "text": failed_run("train.py") }));
    editor.check("train.py", &[3]);
}

#[test]
fn at_the_limit_ended_streams_go_first_and_a_running_one_is_missed_aloud() {
    let (_sandbox, mut editor) = project();
    editor.run("failed", "python train.py", &failed_run("train.py"));
    for id in (0..510).map(|number| number.to_string()) {
        editor.notify("torchmedic/streamStart", json!({ "id": id }));
        editor.notify("torchmedic/streamEnd", json!({ "id": id }));
    }
    let status = editor.status();
    assert_eq!(
        [&status["streams"], &status["errors"], &status["notices"]],
        [&json!(500), &json!(1), &json!([])]
    );
    (0..500).for_each(|number| {
        editor.notify("torchmedic/streamStart", json!({ "id": format!("running {number}") }))
    });
    editor.await_notice("more than 500 commands");
}
