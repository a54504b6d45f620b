//! A store of format 1, as release 0.1.0 left it.

use serde_json::json;

use super::{answer, check, forum_of};
use crate::search::threads;
use crate::support::Sandbox;

fn with_released_store() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.data_folder()).unwrap();
    store(&sandbox).execute_batch(include_str!("released-store.sql")).unwrap();
    sandbox
}

fn store(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.data_folder().join("threads.sqlite")).unwrap()
}

#[test]
fn it_opens_whole_and_is_left_unchanged() {
    let sandbox = with_released_store();
    let bytes = || std::fs::read(sandbox.data_folder().join("threads.sqlite")).unwrap();
    let before = bytes();
    let found = |words| {
        let thread = &threads(&sandbox, words)[0];
        json!([thread["url"], thread["solved"], thread["answer"], thread["author"], thread["year"]])
    };
    let pytorch = |place| format!("https://discuss.pytorch.org/t/{place}");
    assert_eq!(
        found("memory leak"),
        json!([pytorch("1/2"), true, "Detach:\n\n```python\nloss.item()\n```", "helper", 2021])
    );
    assert_eq!(found("long thread"), json!([pytorch("2/30"), true, "Opening…", "helper", null]));
    assert_eq!(found("only a title"), json!([pytorch("3"), true, null, null, null]));
    assert_eq!(found("lunch menu"), json!(["https://forum.example/t/1", false, null, null, null]));
    assert!(sandbox.run(&["thread", "1"]).stdout.contains("It grows."));
    let counts = &sandbox.run(&["status", "--format", "json"]).json()["corpus"];
    assert_eq!(
        json!([counts["threads"], counts["solved"], counts["answers"], counts["problem"]]),
        json!([4, 3, 2, null])
    );
    assert!(bytes() == before);
}

#[test]
fn its_threads_are_fetched_again_once_and_kept_until_then() {
    let (sandbox, forum) = (with_released_store(), forum_of(2));
    // As if that release had synced this forum a moment ago.
    let batch = format!(
        "DELETE FROM threads WHERE number = 3;
         UPDATE threads SET forum = '{0}' WHERE forum LIKE '%pytorch%';
         UPDATE walks SET forum = '{0}';
         UPDATE visits SET forum = '{0}', fetched_at = unixepoch(), bumped = unixepoch();",
        forum.url
    );
    store(&sandbox).execute_batch(&batch).unwrap();
    check(&sandbox, &forum, &["--limit", "1"], &["page 0", "2"]);
    assert!(answer(&sandbox, "memory leak").unwrap().contains("loss.item()"));
    check(&sandbox, &forum, &[], &["1"]);
    assert_eq!(answer(&sandbox, "n1").unwrap(), "Reply 2 of day 1");
    check(&sandbox, &forum, &[], &["page 0"]);
    assert_eq!(store(&sandbox).pragma_query_value(None, "user_version", |row| row.get(0)), Ok(1));
}
