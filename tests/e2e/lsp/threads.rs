//! Explaining, searching and syncing. Every sync here is pointed at a forum on the loopback interface.

use serde_json::{Value, json};

use super::client::Editor;
use super::{CARD, MISMATCH, failed_run};
use crate::search::{import, topic};
use crate::support::Sandbox;
use crate::sync::discourse::{Discourse, Reply, Topic};

fn editor_for(sandbox: &Sandbox, forum: &Discourse) -> Editor {
    let options = json!({ "torchmedic": { "forum": forum.url }, "client": { "notifications": true } });
    Editor::start_with(sandbox, json!({ "initializationOptions": options }))
}

fn await_progress(editor: &mut Editor, kind: &str) -> Value {
    editor.message(|message| message["method"] == "$/progress" && message["params"]["value"]["kind"] == kind)
}

#[test]
fn explains_text_and_cards() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    let pasted = editor.request("torchmedic/explain", json!({ "text": failed_run("train.py") }));
    assert_eq!(
        (&pasted["findings"][0]["card"], &pasted["markdown"]),
        (&json!(CARD), &pasted["findings"][0]["advice"])
    );
    assert!(
        editor.request("torchmedic/explain", json!({ "card": CARD }))["markdown"]
            .to_string()
            .contains("**Fix:**")
    );
    for unknown in [json!({ "text": "loss 0.3" }), json!({ "card": "no-such-card" })] {
        assert_eq!(
            editor.request("torchmedic/explain", unknown),
            json!({ "markdown": null, "findings": [] })
        );
    }
}

#[test]
fn threads_imported_while_the_server_runs_reach_hovers_and_searches() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    editor.open("a.log", "log", MISMATCH);
    editor.await_status("threads", 0);
    import(&sandbox, &[topic(7, MISMATCH, MISMATCH, "Count the features after pooling.")]);
    editor
        .message(|message| message["params"]["failures"][0]["advice"].to_string().contains("after pooling"));
    assert!(editor.hover("a.log", 0, 0).contains("Count the features after pooling."));
    let found = editor.request("torchmedic/search", json!({ "query": MISMATCH }));
    assert_eq!((&found["cards"][0]["id"], &found["threads"][0]["title"]), (&json!(CARD), &json!(MISMATCH)));
}

#[test]
fn sync_reports_its_progress_and_its_result() {
    let (sandbox, forum) = (Sandbox::new(), Discourse::start([(1, Topic::solved("A subject"))]));
    let mut editor = editor_for(&sandbox, &forum);
    let sync = editor.command("torchmedic.sync", json!([]));
    assert_eq!(editor.response(sync)["result"], "Synced: 1 new, 1 fetched, 0 removed.");
    ["begin", "report", "end"].into_iter().for_each(|kind| drop(await_progress(&mut editor, kind)));
    let progress = editor.sent("$/progress");
    let percentages: Vec<u64> =
        progress.iter().filter_map(|sent| sent["value"]["percentage"].as_u64()).collect();
    assert!(percentages.len() > 2 && percentages.is_sorted(), "{percentages:?}");
    editor.await_notice("/tos");
    assert_eq!(editor.await_status("threads", 1)["threads"], 1);
}

#[test]
fn sync_can_be_cancelled_in_every_way() {
    let sandbox = Sandbox::new();
    // At a request a second, this would outlast the client's patience.
    let forum = Discourse::start((1..500).map(|number| (number, Topic::solved("A subject"))));
    let mut editor = editor_for(&sandbox, &forum);
    let cancellations: [fn(&mut Editor, i64); 3] = [
        |editor, _| editor.notify("window/workDoneProgress/cancel", json!({ "token": "torchmedic.sync" })),
        |editor, _| _ = editor.command("torchmedic.cancelSync", json!([])),
        |editor, id| editor.notify("$/cancelRequest", json!({ "id": id })),
    ];
    for cancel in cancellations {
        editor.received.clear();
        let sync = editor.command("torchmedic.sync", json!([]));
        await_progress(&mut editor, "begin");
        let second = editor.command("torchmedic.sync", json!([]));
        assert_eq!(editor.response(second)["error"]["message"], "a sync is already running");
        assert_eq!(editor.status()["syncing"], true);
        cancel(&mut editor, sync);
        assert!(await_progress(&mut editor, "end").to_string().contains("Stopped"));
        editor.response(sync);
    }
}

#[test]
fn a_failed_sync_says_why() {
    let (sandbox, forum) = (Sandbox::new(), Discourse::start([]));
    forum.site().faults.push(("/latest", Reply::new(403, "")));
    let mut editor = editor_for(&sandbox, &forum);
    let sync = editor.command("torchmedic.sync", json!([]));
    let response = editor.response(sync);
    assert!(response["error"]["message"].to_string().contains("403"), "{response}");
}
