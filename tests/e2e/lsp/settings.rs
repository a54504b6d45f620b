//! Settings and a team's cards, which apply without a restart.

use serde_json::json;

use super::client::Editor;
use super::{CARD, MISMATCH};
use crate::support::Sandbox;

#[test]
fn the_editors_settings_apply_at_once() {
    let sandbox = Sandbox::new();
    let options = json!({ "torchmedic": { "mute": [CARD], "checks": false } });
    let mut editor = Editor::start_with(&sandbox, json!({ "initializationOptions": options }));
    editor.open("a.log", "log", MISMATCH);
    editor.open("a.py", "python", "import torch\nx = torch.zeros(3)\nx.cuda()\nprint(x)\n");
    editor.check("a.log", &[]);
    editor.check("a.py", &[]);
    editor.notify(
        "workspace/didChangeConfiguration",
        json!({ "settings": { "torchmedic": { "severity": { CARD: "hint" } } } }),
    );
    assert_eq!(editor.diagnostics("a.log")[0]["severity"], 4);
    editor.check("a.py", &[2]);
    assert!(editor.sent("torchmedic/status").is_empty(), "this client did not ask for notifications");
}

#[test]
fn settings_files_and_cards_apply_when_saved() {
    let sandbox = Sandbox::new();
    let card =
        |advice| format!("+++\ntitle = 'Shards'\nsignatures = ['the shard server hung up']\n+++\n{advice}\n");
    sandbox.write("team/shard-server.md", card("Ask for a restart."));
    sandbox.write("unopened.log", "the shard server hung up\n");
    let mut editor = Editor::start(&sandbox);
    editor.open("a.log", "log", "the shard server hung up\n");
    editor.check("a.log", &[]);

    sandbox.write("pyproject.toml", "[tool.torchmedic]\ncard_folders = ['team']\n");
    editor.await_lines("a.log", &[0]);
    editor.message(|message| message["params"]["failures"][0]["count"] == 2);
    sandbox.write("team/shard-server.md", card("Use the second server."));
    editor
        .message(|message| message["params"]["failures"][0]["advice"].to_string().contains("second server"));

    sandbox.write("torchmedic.toml", "");
    editor.await_lines("a.log", &[]);
    editor.await_lines("unopened.log", &[]);
}

#[test]
fn each_problem_is_shown_once() {
    let sandbox = Sandbox::new();
    sandbox.write("torchmedic.toml", "card_folders = ['team']\nmutte = []\nignore = ['[']");
    sandbox.write("team/broken.md", "no front matter");
    let mut editor = Editor::start(&sandbox);
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "torchmedic": [] } }));
    assert_eq!(editor.status()["notices"].as_array().unwrap().len(), 3);
    ["mutte", "broken.md", "glob '['"].into_iter().for_each(|words| editor.await_notice(words));
    assert_eq!(editor.sent("window/showMessage").len(), 3);
}
