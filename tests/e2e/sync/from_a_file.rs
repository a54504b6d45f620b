//! `sync --from`, and the format of the torchlight data set.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::assert_fails;
use super::discourse::{Discourse, Reply};
use super::for_failures::failed_project;
use crate::import::stored;
use crate::support::Sandbox;

/// One line, with every field of the published schema.
fn record(number: u64, status: &str, answer: Option<u64>, accepted: Option<u64>) -> String {
    let post = |position: u64, username: &str, content: &str| {
        json!({"post_number": position, "username": username, "created_at": "2019-05-06T07:08:09.123000Z",
            "content": content, "reply_to_post_number": null, "accepted_answer": Some(position) == accepted,
            "like_count": 1})
    };
    let record = json!({
        "thread_id": number, "url": format!("https://discuss.pytorch.org/t/subject/{number}"),
        "title": format!("Subject n{number}"), "created_at": "2019-05-06T07:08:09.123000+00:00", "category_id": 5,
        "tags": [], "asker": "ana", "split": "train", "excluded": null,
        "resolution": {"status": status, "answer_post_number": answer, "method": "", "review_reasons": []},
        "posts": [
            post(1, "ana", "Why?"),
            post(2, "helper", "[Run](command:quit):\n```python\nif a < b:\n    unfold()\n```"),
            post(3, "ana", "Thanks, that works."),
        ],
    });
    format!("{record}\n")
}

fn thread(sandbox: &Sandbox, number: &str) -> Value {
    sandbox.run(&["thread", number, "--format", "json"]).json()
}

#[test]
fn a_download_is_imported_and_a_confirmed_answer_is_not_called_accepted() {
    let (sandbox, site, storage) = (failed_project(), Discourse::start([]), Discourse::start([]));
    let lines = [
        record(11, "accepted", Some(2), Some(2)),
        record(3, "confirmed", Some(2), None),
        record(12, "unresolved", None, None),
        record(13, "accepted", Some(2), Some(3)),
    ];
    site.site().faults =
        vec![("/threads", Reply::new(302, "").with("Location", &format!("{}/blob", storage.url)))];
    storage.site().faults = vec![("/blob", Reply::new(200, lines.concat()))];
    let outcome = sandbox.run(&["sync", "--from", &format!("{}/threads.jsonl", site.url)]);
    assert_eq!(outcome.stdout, "Imported: 4 new, 0 updated, 0 unchanged. Threads stored: 4.\n");

    let code = "Run:\n\n```python\nif a < b:\n    unfold()\n```";
    for (number, expect) in [
        ("11", json!([true, false, code])),
        ("3", json!([false, true, code])),
        ("12", json!([false, false, null])),
        ("13", json!([true, true, code])),
    ] {
        let thread = thread(&sandbox, number);
        assert_eq!(json!([thread["solved"], thread["confirmed"], thread["answer"]]), expect, "{number}");
    }
    assert!(!thread(&sandbox, "3")["markdown"].to_string().contains("Accepted"));
    let advice =
        sandbox.run(&["scan", "train.log", "--format", "json"]).json()["findings"][0]["advice"].to_string();
    assert!(advice.contains("answered by helper in 2019; the asker said that it worked"), "{advice}");
}

#[test]
fn a_download_that_is_cut_off_keeps_every_whole_thread() {
    let file: String = (1..=30).map(|number| record(number, "accepted", Some(2), Some(2))).collect();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/threads.jsonl?token=s3cret", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut connection, _) = listener.accept().unwrap();
        BufReader::new(&connection).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(
            connection,
            "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}",
            file.len(),
            &file[..file.len() - 50]
        )
    });
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&["sync", "--from", &address]);
    server.join().unwrap().unwrap();
    assert_fails(&outcome, "the download was cut off");
    assert!(!outcome.stderr.contains("s3cret"), "{}", outcome.stderr);
    assert_eq!(stored(&sandbox), 29);
}

#[test]
fn what_is_no_export_is_named() {
    let (sandbox, site) = (Sandbox::new(), Discourse::start([]));
    let address = format!("{}/threads.jsonl", site.url);
    assert_fails(&sandbox.run(&["sync", "--from", &address]), "gave HTTP 404");
    site.site().faults = vec![("/threads", Reply::new(200, "<html>Sign in</html>"))];
    assert_fails(&sandbox.run(&["sync", "--from", &address]), "no thread could be read");
    assert_fails(&sandbox.run(&["sync", "--from", "threads.jsonl"]), "`import` reads local files");
}
