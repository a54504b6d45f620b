//! Logs that are open in the editor.

use serde_json::{Value, json};

use super::client::{Editor, range};
use super::{CARD, MISMATCH, failed_run};
use crate::support::Sandbox;

#[test]
fn open_hover_edit_the_error_away_and_exit() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    editor.open("train.log", "log", &failed_run("/srv/train.py"));
    let diagnostic = &editor.await_lines("train.log", &[6])[0];
    assert_eq!(diagnostic["range"], range((6, 0), (6, MISMATCH.len())));
    assert_eq!([&diagnostic["code"], &diagnostic["severity"]], [&json!(CARD), &json!(1)]);
    let (message, gist) = diagnostic["message"].as_str().unwrap().split_once('\n').unwrap();
    assert_eq!(message, MISMATCH);
    assert!(gist.starts_with("Fix: ") && gist.contains("2304"), "{gist}");
    assert!(
        diagnostic["codeDescription"]["href"].as_str().unwrap().starts_with("https://discuss.pytorch.org/t/")
    );

    let card = editor.hover("train.log", 6, 20);
    assert!(
        ["**Fix:**", "2304", "https://discuss.pytorch.org/t/"].iter().all(|part| card.contains(part)),
        "{card}"
    );
    assert_eq!((editor.hover("train.log", 3, 0), editor.hover("train.log", 0, 3)), (card, String::new()));

    editor.edit("train.log", range((1, 0), (7, 0)), "Done\n");
    editor.await_lines("train.log", &[]);
    assert_eq!(editor.hover("train.log", 1, 0), "");

    assert_eq!(editor.request("shutdown", Value::Null), Value::Null);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));
}

#[test]
fn positions_are_in_utf16_and_lines_are_the_clients() {
    let check = |client: &str, text: &str, line: usize, column: usize| {
        let sandbox = Sandbox::new();
        let mut editor = Editor::start_with(&sandbox, json!({ "clientInfo": { "name": client } }));
        editor.open("slurm-1.out", "plaintext", &format!("{text}{MISMATCH}"));
        assert_eq!(
            editor.diagnostics("slurm-1.out")[0]["range"],
            range((line, column), (line, column + MISMATCH.len()))
        );
    };
    check("Code", "\u{feff}é\r\n[😀 rank0]: ", 1, 12);
    check("Code", "10%\r20%\r", 2, 0);
    check("Neovim", "10%\r20%\r", 0, 8);
}

#[test]
fn only_logs_are_read_as_logs() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    for (name, language, lines) in [
        ("nohup.out", "", &[0][..]),
        ("output.txt", "log", &[0]),
        ("untitled:Untitled-1", "plaintext", &[0]),
        ("output.txt", "plaintext", &[0]),
        ("err", "", &[0]),
        ("layout.txt", "plaintext", &[]),
        ("output.rs", "rust", &[]),
        ("notes.txt", "plaintext", &[]),
        ("errors.log", "markdown", &[]),
    ] {
        editor.open(name, language, MISMATCH);
        editor.check(name, lines);
        editor.close(name);
        editor.check(name, &[]);
    }
}

#[test]
fn plain_text_of_any_name_is_a_log_once_it_holds_a_traceback() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    editor.open("a.txt", "text", MISMATCH);
    editor.check("a.txt", &[]);
    assert!(editor.hover("a.txt", 0, 20).contains("**Fix:**"));
    editor.edit("a.txt", range((0, 0), (0, MISMATCH.len())), &failed_run("train.py"));
    editor.check("a.txt", &[6]);
}

#[test]
fn consequences_are_related_information_and_failures_are_symbols() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    let follower =
        "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [192.0.2.11]:40122";
    editor.open("job.log", "log", &format!("[rank0]: {MISMATCH}\n[rank1]: {follower}\n"));
    let related = &editor.await_lines("job.log", &[0])[0]["relatedInformation"][0];
    assert_eq!(
        (&related["message"], &related["location"]["range"]["start"]["line"]),
        (&json!(follower), &json!(1))
    );
    assert_eq!(editor.hover("job.log", 1, 30), editor.hover("job.log", 0, 30));
    let symbols = editor
        .request("textDocument/documentSymbol", json!({ "textDocument": { "uri": editor.uri("job.log") } }));
    assert_eq!((symbols.as_array().unwrap().len(), &symbols[0]["name"]), (1, &json!(MISMATCH)));
}

#[test]
fn a_code_action_asks_the_client_to_open_the_thread() {
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    editor.open("a.log", "log", MISMATCH);
    let command = &editor.actions("a.log", 0)[1]["command"];
    editor.command(command["command"].as_str().unwrap(), command["arguments"].clone());
    let shown = editor.message(|message| message["method"] == "window/showDocument");
    assert_eq!(shown["params"]["uri"], editor.diagnostics("a.log")[0]["codeDescription"]["href"]);

    let refused = editor.command("torchmedic.openThread", json!([editor.uri("a.log")]));
    assert_eq!(editor.response(refused)["error"]["code"], -32602);
}

#[test]
fn a_client_without_markdown_gets_plain_text() {
    let sandbox = Sandbox::new();
    let capabilities = json!({ "textDocument": { "hover": { "contentFormat": ["plaintext"] } } });
    let mut editor = Editor::start_with(&sandbox, json!({ "capabilities": capabilities }));
    editor.open("a.log", "log", MISMATCH);
    let card = editor.hover("a.log", 0, 0);
    assert!(
        card.contains("Fix:") && card.contains("https://discuss.pytorch.org/t/") && !card.contains("**"),
        "{card}"
    );
}

#[test]
fn text_from_a_log_stays_text_in_a_hover() {
    use pulldown_cmark::{Event, Parser, Tag};
    let sandbox = Sandbox::new();
    let mut editor = Editor::start(&sandbox);
    let markup = "` ![i](http://a.test/i.png) <b>[run](command:quit)</b>";
    sandbox.write("train.py", "x\n");
    let output = format!(
        "Traceback (most recent call last):\n  File \"train.py\", line 1, in f\n    x\nValueError: torch {markup}\n"
    );
    editor.run("1", markup, &output);
    editor.await_lines("train.py", &[0]);
    let card = editor.hover("train.py", 0, 0);
    assert_eq!(card.matches("(command:quit)").count(), 2, "{card}");
    for event in Parser::new(&card) {
        match event {
            Event::Start(Tag::Link { dest_url, .. }) => {
                assert!(dest_url.starts_with("https://discuss.pytorch.org/"))
            }
            other => assert!(!matches!(
                other,
                Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_)
            )),
        }
    }
}
