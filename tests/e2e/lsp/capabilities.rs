//! A client gets only what it says that it can take.

use serde_json::{Value, json};

use super::client::Editor;
use super::{CARD, MISMATCH, SCRIPT, failed_run};
use crate::support::Sandbox;

const DROPPED_MOVE: &str = "import torch\n\nbatch = torch.ones(3)\nbatch.to('cuda')\nprint(batch)\n";

#[test]
fn a_plain_client_gets_plain_diagnostics_and_bare_commands() {
    let sandbox = Sandbox::new();
    sandbox.write("train.py", SCRIPT);
    let mut editor =
        Editor::start_with(&sandbox, json!({ "capabilities": { "workspace": { "applyEdit": true } } }));
    editor.open("train.log", "log", &failed_run("train.py"));
    let diagnostic = &editor.diagnostics("train.log")[0];
    assert_eq!((diagnostic.get("relatedInformation"), diagnostic.get("codeDescription")), (None, None));

    editor.open("dropped.py", "python", DROPPED_MOVE);
    let actions = editor.actions("dropped.py", 3);
    assert!(actions.as_array().unwrap().iter().all(|action| action["command"].is_string()), "{actions}");
    editor.command(actions[0]["command"].as_str().unwrap(), actions[0]["arguments"].clone());
    let request = editor.message(|message| message["method"] == "workspace/applyEdit");
    assert_eq!(request["params"]["edit"]["changes"][editor.uri("dropped.py")][0]["newText"], "batch = ");
}

#[test]
fn settings_are_pulled_at_the_start_and_after_a_change() {
    let sandbox = Sandbox::new();
    let capabilities = json!({ "workspace": { "configuration": true } });
    let mut editor = Editor::start_with(&sandbox, json!({ "capabilities": capabilities }));
    editor.open("a.log", "log", MISMATCH);
    let mut answered = Value::Null;
    for (settings, lines) in [(json!({ "mute": [CARD] }), &[][..]), (json!({}), &[0])] {
        let request = editor
            .message(|message| message["method"] == "workspace/configuration" && message["id"] != answered);
        answered = request["id"].clone();
        editor.status();
        editor.send_body(
            json!({ "jsonrpc": "2.0", "id": answered, "result": [settings] }).to_string().as_bytes(),
        );
        editor.await_lines("a.log", lines);
        editor.notify("workspace/didChangeConfiguration", json!({ "settings": null }));
    }
}

#[test]
fn a_check_is_silenced_from_the_light_bulb() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    editor.open("dropped.py", "python", DROPPED_MOVE);
    let actions = editor.actions("dropped.py", 3);
    let silence =
        actions.as_array().unwrap().iter().find(|action| action["title"] == "Silence this check here");
    let edit = &silence.unwrap()["edit"]["changes"][editor.uri("dropped.py")][0];
    editor.edit("dropped.py", edit["range"].clone(), edit["newText"].as_str().unwrap());
    editor.check("dropped.py", &[]);
}

#[test]
fn an_error_quoted_in_a_sentence_is_explained_and_named() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    let text = format!("When I train it says \"{MISMATCH}\" and stops. Any idea?");
    let answer = editor.request("torchmedic/explain", json!({ "text": text }));
    assert!(answer["explained"].as_str().unwrap().starts_with(MISMATCH), "{answer}");
    assert!(answer["markdown"].as_str().unwrap().contains("nn.Linear(2304, 120)"));
}
