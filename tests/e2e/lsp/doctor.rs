//! `torchmedic/doctor`, and the environment as evidence in an editor.
#![cfg(unix)]

use serde_json::json;

use super::client::Editor;
use crate::doctor::{RTX_5090, cpu_build_log, on_its_machine, project};
use crate::support::Sandbox;

fn editor(sandbox: &Sandbox) -> Editor {
    Editor::launch(on_its_machine(sandbox, &["lsp"]), sandbox, json!({}))
}

#[test]
fn doctor_examines_the_projects_environment_or_the_one_named() {
    let sandbox = project("2.6.0+cpu", RTX_5090);
    let mut editor = editor(&sandbox);
    let answer = editor.request("torchmedic/doctor", json!({ "project": sandbox.folder() }));
    assert_eq!(answer["environment"]["build"], "cpu");
    assert_eq!(answer["findings"][0]["card"], "cpu-build-beside-gpu");
    let markdown = answer["markdown"].as_str().unwrap();
    assert!(markdown.contains("1 × NVIDIA GeForce RTX 5090") && markdown.contains("torch==2.7.1+cu128"));

    let id = editor.ask("torchmedic/doctor", json!({ "environment": sandbox.folder().join("bin") }));
    assert!(editor.response(id)["error"]["message"].as_str().unwrap().contains("is no Python environment"));
}

#[test]
fn a_diagnostic_comes_before_nvidia_smi_answers_and_is_refined_after() {
    let sandbox = project("2.6.0+cpu", &format!("until [ -e answer ]; do /bin/sleep 0.05; done; {RTX_5090}"));
    let mut editor = editor(&sandbox);
    editor.run("1", "python train.py", &cpu_build_log(&sandbox));
    editor.check("train.py", &[0]);
    let before = editor.hover("train.py", 0, 1);
    assert!(before.contains("torch==2.6.0+cu124") && before.contains("unknown here"), "{before}");

    sandbox.write("answer", "");
    editor.message(|message| message.to_string().contains("torch==2.7.1+cu128"));
    assert!(editor.hover("train.py", 0, 1).contains("RTX 5090"));
}
