//! "Show the forum's answer", with a mirror on the loopback interface in the place of the PyTorch forum.

use serde_json::{Value, json};

use super::client::Editor;
use crate::support::Sandbox;
use crate::sync::discourse::{Discourse, Reply, Topic};
use crate::sync::for_failures::{FAILURE, failed_project};

const QUESTION: &str = "window/showMessageRequest";

fn forum() -> Discourse {
    Discourse::start((1..=9).map(|number| (number, Topic::solved(&format!("Subject n{number}")))))
}

fn editor_with_a_failure(sandbox: &Sandbox, mirror: &Discourse, client: Value) -> Editor {
    let mut server = sandbox.command(&["lsp"]);
    server.env("TORCHMEDIC_MIRROR", &mirror.url);
    let mut editor =
        Editor::launch(server, sandbox, json!({ "initializationOptions": { "client": client } }));
    editor.open("train.log", "log", FAILURE);
    editor
}

fn plugin(sandbox: &Sandbox, mirror: &Discourse) -> Editor {
    editor_with_a_failure(sandbox, mirror, json!({ "shows_threads": true }))
}

fn ask_for(editor: &mut Editor, thread: &str) {
    editor.received.clear();
    editor.command("torchmedic.showAnswer", json!([[thread]]));
}

fn press(editor: &mut Editor, mirror: &Discourse, button: &str) {
    let question = editor.message(|message| message["method"] == QUESTION);
    let text = question["params"]["message"].to_string();
    assert!(text.contains(&mirror.url) && text.contains("Only thread numbers are sent"), "{text}");
    assert_eq!(mirror.take_requests(), [""; 0], "nothing is sent before the answer");
    editor.send(json!({ "id": question["id"], "result": { "title": button } }));
}

fn shown(editor: &mut Editor) -> String {
    editor.message(|message| message["method"] == "torchmedic/showThread")["params"]["markdown"].to_string()
}

#[test]
fn this_once_fetches_the_findings_threads_and_asks_again_for_others() {
    let (sandbox, mirror) = (failed_project(), forum());
    let mut editor = plugin(&sandbox, &mirror);
    let action = editor.actions("train.log", 0)[0].clone();
    assert_eq!(action["title"], "Show the forum's answer");
    editor.command(action["command"]["command"].as_str().unwrap(), action["command"]["arguments"].clone());
    press(&mut editor, &mirror, "This Once");
    assert!(shown(&mut editor).contains("Subject n3"));
    assert_eq!(mirror.take_requests(), ["robots", "3", "1", "2"]);

    ask_for(&mut editor, "1");
    assert!(shown(&mut editor).contains("Subject n1"), "a stored thread needs no consent");
    ask_for(&mut editor, "9");
    press(&mut editor, &mirror, "This Once");
}

#[test]
fn always_and_never_are_remembered() {
    let (sandbox, mirror) = (failed_project(), forum());
    let mut editor = plugin(&sandbox, &mirror);
    ask_for(&mut editor, "5");
    press(&mut editor, &mirror, "Always");
    shown(&mut editor);
    let mut editor = plugin(&sandbox, &mirror);
    editor.command("torchmedic.showAnswer", json!([]));
    assert!(shown(&mut editor).contains("Subject n3") && editor.sent(QUESTION).is_empty());

    let (sandbox, mirror) = (failed_project(), forum());
    let mut editor = plugin(&sandbox, &mirror);
    ask_for(&mut editor, "5");
    press(&mut editor, &mirror, "Never");
    while std::fs::metadata(sandbox.data_folder().join("consent.toml")).map_or(0, |file| file.len()) == 0 {
        editor.status();
    }
    ask_for(&mut editor, "5");
    editor.await_notice("switched off in");
    assert_eq!(mirror.take_requests(), [""; 0]);
}

#[test]
fn a_project_can_neither_consent_nor_choose_the_forum() {
    let (sandbox, mirror, chosen) = (Sandbox::new(), forum(), forum());
    sandbox.write("torchmedic.toml", format!("fetch_answers = 'always'\nforum = '{}'", chosen.url));
    sandbox.write("consent.toml", "fetch_answers = 'always'");
    let mut editor = plugin(&sandbox, &mirror);
    editor.notify(
        "workspace/didChangeConfiguration",
        json!({ "settings": { "torchmedic": { "fetch_answers": "always" } } }),
    );
    ask_for(&mut editor, "5");
    press(&mut editor, &mirror, "This Once");
    shown(&mut editor);
    assert_eq!(chosen.take_requests(), [""; 0]);
}

#[test]
fn any_other_client_gets_a_file_or_the_reason() {
    let (sandbox, mirror) = (failed_project(), forum());
    mirror.site().faults = vec![("/t/5", Reply::new(403, "Crawler is not allowed"))];
    let mut editor = editor_with_a_failure(&sandbox, &mirror, json!({}));
    ask_for(&mut editor, "5");
    press(&mut editor, &mirror, "Always");
    editor.await_notice("The thread is at https://discuss.pytorch.org/t/5");
    ask_for(&mut editor, "5");
    let opened = editor.message(|message| message["method"] == "window/showDocument");
    let file = url::Url::parse(opened["params"]["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    assert!(std::fs::read_to_string(file).unwrap().contains("## Accepted answer by helper in 2024"));
}

#[test]
fn a_whole_sync_starts_with_the_current_failures_threads() {
    let (sandbox, mirror) = (failed_project(), forum());
    let mut editor = plugin(&sandbox, &mirror);
    editor.command("torchmedic.sync", json!([]));
    editor.message(|message| message["params"]["value"]["message"].to_string().contains("cite: 3 of"));
    assert_eq!(mirror.take_requests()[..4], ["robots", "3", "1", "2"]);
}
