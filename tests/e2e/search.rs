//! `search`, and the threads that findings get.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::support::{Sandbox, finish};

const NO_CARD: &str =
    "RuntimeError: torch warp lattice 7 refused to fold along the seam at /srv/a/fold.cpp:12";

/// A solved thread, or an unsolved one if `answer` is empty.
pub fn topic(number: u64, title: &str, question: &str, answer: &str) -> Value {
    let post = |position: u64, cooked: &str| {
        json!({"post_number": position, "username": "helper", "created_at": "2021-03-04T05:06:07.000Z",
            "cooked": cooked, "accepted_answer": position == 2 && !answer.is_empty()})
    };
    json!({"post_stream": {"posts": [post(1, question), post(2, answer)]}, "id": number, "title": title})
}

pub fn import(sandbox: &Sandbox, topics: &[Value]) {
    sandbox.write("topics.json", json!(topics).to_string());
    let outcome = sandbox.run(&["import", "topics.json"]);
    assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
}

pub fn threads(sandbox: &Sandbox, words: &str) -> Vec<Value> {
    let outcome = sandbox.run(&["search", words, "--format", "json"]);
    assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    outcome.json()["threads"].as_array().unwrap().clone()
}

/// Expects the ends of the threads' addresses, best first.
#[track_caller]
pub fn check(sandbox: &Sandbox, words: &str, expect: &[&str]) {
    assert_eq!(places(&json!(threads(sandbox, words))), expect);
}

fn places(links: &Value) -> Vec<&str> {
    let urls = links.as_array().unwrap().iter().map(|link| link["url"].as_str().unwrap());
    urls.map(|url| url.trim_start_matches("https://discuss.pytorch.org/t/")).collect()
}

fn finding(sandbox: &Sandbox, log: &str) -> Value {
    let outcome = finish(sandbox.command(&["scan", "-", "--format", "json"]), log.as_bytes());
    outcome.json()["findings"][0].clone()
}

fn with_five_threads() -> Sandbox {
    let sandbox = Sandbox::new();
    let traceback = "<pre><code>Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    f()\n\
        RuntimeError: torch warp lattice 512 refused to fold along the seam at C:\\b\\fold.cpp:99\n</code></pre>";
    let fix = "<p>Unfold it first:</p><pre><code class=\"lang-python\">lattice.unfold()</code></pre>";
    let topics = [
        topic(1, "Tracking down a GPU memory leak", "<p>Usage grows with every epoch.</p>", "<p>Detach.</p>"),
        topic(2, "Please help, urgent", traceback, fix),
        topic(3, "DataLoader can’t find “labels”", "<p>It stops.</p>", "<p>Return them.</p>"),
        topic(4, "Tracking down a GPU memory leak", "<p>Usage grows with every epoch.</p>", ""),
        topic(5, "How to fold a tensor along an axis", "<p>As in the title.</p>", "<p>Use a view.</p>"),
    ];
    import(&sandbox, &topics);
    sandbox
}

#[test]
fn words_find_titles_and_text_with_solved_threads_first() {
    let sandbox = with_five_threads();
    check(&sandbox, "how do I track gpu memory leaks?", &["1/2", "4"]);
    check(&sandbox, "usage grows each epoch", &["1/2", "4"]);
    check(&sandbox, "data loader can't find \"labels\"", &["3/2"]);
    check(&sandbox, "quantum basket weaving", &[]);
    let [solved, unsolved] = &threads(&sandbox, "memory leak")[..] else { panic!() };
    assert_eq!(
        [&solved["solved"], &solved["answer"], &solved["year"]],
        [&json!(true), &json!("Detach."), &json!(2021)]
    );
    assert_eq!([&unsolved["solved"], &unsolved["answer"]], [&json!(false), &json!(null)]);
}

#[test]
fn an_error_that_no_thread_is_about_finds_none() {
    let sandbox = Sandbox::new();
    let keyword = |name| format!("TypeError: __init__() got an unexpected keyword argument '{name}'");
    import(
        &sandbox,
        &[topic(1, &keyword("momentum"), "Why?", "Use SGD."), topic(2, "Export a model", "How?", "So.")],
    );
    check(&sandbox, &keyword("momentum"), &["1/2"]);
    check(&sandbox, &keyword("tokenizer"), &[]);
    check(&sandbox, "RuntimeError: cannot export a model with tied vocoder weights", &[]);
}

#[test]
fn an_error_with_no_card_links_to_the_tracker_of_the_library_that_raised_it() {
    let frame =
        |file| format!("  File \"/srv/lib/python3.12/site-packages/{file}\", line 3, in fold\n    fold()\n");
    let log = format!(
        "Traceback (most recent call last):\n{}{}{NO_CARD}\n",
        frame("peft/a.py"),
        frame("torch/b.py")
    );
    let found = finding(&Sandbox::new(), &log);
    let [forum, tracker] = places(&found["links"])[..] else { panic!("{found}") };
    assert!(
        forum.contains("/search?q=") && tracker.starts_with("https://github.com/huggingface/peft/issues?q=")
    );
}

#[test]
fn equal_matches_rank_by_recency_and_likes() {
    let sandbox = Sandbox::new();
    let mut topics = [1, 2, 3].map(|number| topic(number, "Loss is NaN", "Why?", "Clip."));
    (topics[0]["last_posted_at"], topics[1]["like_count"]) = (json!("2025-01-01T00:00:00Z"), json!(2));
    import(&sandbox, &topics);
    check(&sandbox, "nan loss", &["1/2", "2/2", "3/2"]);
}

#[test]
fn the_one_solved_thread_is_found_among_many_twins() {
    let sandbox = Sandbox::new();
    let twin = |number| topic(number, "Loss is NaN", "Why?", if number == 140 { "Clip." } else { "" });
    import(&sandbox, &(1..=150).map(twin).collect::<Vec<_>>());
    let outcome = sandbox.run(&["search", "nan", "--limit", "1", "loss", "--format=json"]);
    assert_eq!(places(&outcome.json()["threads"]), ["140/2"]);
}

#[test]
fn no_character_is_query_syntax() {
    let sandbox = with_five_threads();
    for words in
        ["-memory +leak*", "\"memory^2 (leak~ [", "memory: OR leak\\", "--memory--leak", "NOT memory leak"]
    {
        check(&sandbox, words, &["1/2", "4"]);
    }
    check(&sandbox, "*", &[]);
    check(&sandbox, "", &[]);
}

#[test]
fn a_pasted_traceback_finds_its_card_and_its_thread() {
    let sandbox = with_five_threads();
    let traceback = |error| {
        format!("Traceback (most recent call last):\n  File \"gpu/memory/leak.py\", line 3\n{error}\n")
    };
    let search = |error| {
        finish(sandbox.command(&["search", "--format", "json", "-"]), traceback(error).as_bytes()).json()
    };
    assert_eq!(places(&search(NO_CARD)["threads"])[0], "2/2");
    let shapes = search("RuntimeError: mat1 and mat2 shapes cannot be multiplied (1x2 and 3x4)");
    assert_eq!(shapes["cards"][0]["id"], "matmul-shape-mismatch");
}

#[test]
fn a_finding_shows_the_answer_and_leaves_weak_matches_out() {
    let sandbox = with_five_threads();
    let found = finding(&sandbox, NO_CARD);
    assert_eq!(found["links"], json!([{"url": "https://discuss.pytorch.org/t/2/2", "solved": true}]));
    for part in ["Please help, urgent", "helper", "2021", "lattice.unfold()"] {
        assert!(found["advice"].as_str().unwrap().contains(part), "{part} in {found}");
    }
    let other = finding(&sandbox, "RuntimeError: torch tensor lost its GPU seam");
    assert!(places(&other["links"])[0].contains("/search?q="), "{other}");
}

#[test]
fn an_error_is_found_however_it_was_pasted_into_a_post() {
    for question in [
        "<p>It fails:<br>RuntimeError: torch warp lattice 2 refused to fold along the “seam”</p>",
        "<blockquote><p>RuntimeError: torch warp lattice 2 refused to fold along the seam</p></blockquote>",
        "<p>After an update, and only with two workers, training stops for me with this: \
            <code>RuntimeError: torch warp lattice 2 refused to fold along the seam</code> Any ideas on my setup?</p>",
        "<p>After an update I get “RuntimeError: torch warp lattice 2 refused to fold along the seam”. Why?</p>",
    ] {
        let sandbox = Sandbox::new();
        import(&sandbox, &[topic(1, "Please help", question, "Unfold.")]);
        assert_eq!(places(&finding(&sandbox, NO_CARD)["links"]), ["1/2"], "{question}");
    }
}

#[test]
fn a_card_s_thread_is_the_pytorch_forum_s_and_no_other_s() {
    let sandbox = Sandbox::new();
    let card = "+++\ntitle = 'Seam'\nsignatures = ['refused to fold']\nexamples = ['RuntimeError: refused to fold']\n\
        solved_threads = [8, 9]\n+++\n**Fix:** unfold.\n";
    sandbox.write("cards/seam.md", card);
    sandbox.write("torchmedic.toml", "card_folders = ['cards']");
    sandbox.write("other.json", topic(8, "Lunch menu", "What is on it?", "Soup.").to_string());
    sandbox.run(&["import", "other.json", "--forum", "https://forum.example"]);
    import(&sandbox, &[topic(9, "Unrelated words", "Why?", "The cited answer.")]);
    let found = finding(&sandbox, NO_CARD);
    assert_eq!(places(&found["links"]), ["9/2", "8"]);
    assert!(
        found["advice"]
            .as_str()
            .unwrap()
            .ends_with("**Read more:** [A second thread](https://discuss.pytorch.org/t/8)")
    );
    assert!(found["advice"].as_str().unwrap().contains("The cited answer."));
    check(&sandbox, "lunch menu", &["https://forum.example/t/8/2"]);
}

#[test]
fn forum_text_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    let mut hostile =
        topic(1, "Leak\x1b]0;title\x07 \u{9b}2J here", "Why?", "<p>\x1b[2JFix&#27;[0m it\r</p>");
    hostile["post_stream"]["posts"][1]["username"] = json!("ana\x1b[5m");
    import(&sandbox, &[hostile]);
    let mut command = sandbox.command(&["search", "leak", "here"]);
    command.env("CLICOLOR_FORCE", "1");
    let shown = ["0", "1", "2"]
        .iter()
        .fold(finish(command, b"").stdout, |text, style| text.replace(&format!("\x1b[{style}m"), ""));
    assert!(shown.contains("(solved by ana in 2021)") && shown.contains("Fix it"), "{shown:?}");
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
}

#[test]
fn a_running_process_sees_threads_stored_later() {
    let sandbox = Sandbox::new();
    let mut search = sandbox.command(&["search", "--each-line", "--format", "json"]).spawn().unwrap();
    let (mut input, mut replies) =
        (search.stdin.take().unwrap(), BufReader::new(search.stdout.take().unwrap()).lines());
    for (stored, expect) in [(0, &[][..]), (1, &["1/2"]), (2, &["2/2", "1/2"])] {
        if stored > 0 {
            import(&sandbox, &[topic(stored, "Memory leak", "Why?", "Detach.")]);
        }
        writeln!(input, "memory leak").unwrap();
        let reply: Value = serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap();
        assert_eq!(places(&reply["threads"]), expect);
        assert_eq!(sandbox.data_folder().exists(), stored > 0, "a search creates nothing");
    }
    drop(input);
    assert!(search.wait().unwrap().success());
}

#[test]
fn a_missing_damaged_or_outdated_index_is_rebuilt() {
    let sandbox = with_five_threads();
    let index = sandbox.data_folder().join("index");
    let rewrite = |ending: &str, change: fn(Vec<u8>) -> Vec<u8>| {
        let files = fs::read_dir(&index).unwrap().map(|entry| entry.unwrap().path());
        let file = files.into_iter().find(|file| file.to_str().unwrap().ends_with(ending)).unwrap();
        fs::write(&file, change(fs::read(&file).unwrap())).unwrap();
        check(&sandbox, "memory leak", &["1/2", "4"]);
    };
    rewrite("meta.json", |_| b"{".to_vec());
    rewrite("meta.json", |bytes| {
        String::from_utf8(bytes).unwrap().replace(r#"layout\":"#, r#"layout\":9"#).into()
    });
    assert!(!fs::read_to_string(index.join("meta.json")).unwrap().contains(r#"layout\":9"#));
    for ending in [".idx", ".term", ".store", ".fast"] {
        rewrite(ending, |bytes| bytes[..bytes.len() / 2].to_vec());
        rewrite(ending, |bytes| [&[0; 40][..], &bytes[40..]].concat());
    }
    fs::remove_dir_all(&index).unwrap();
    check(&sandbox, "memory leak", &["1/2", "4"]);
}

#[test]
fn the_index_of_another_store_is_not_believed() {
    let sandbox = with_five_threads();
    fs::remove_file(sandbox.data_folder().join("threads.sqlite")).unwrap();
    check(&sandbox, "memory leak", &[]);
    import(&sandbox, &[topic(7, "Loss is NaN", "Why?", "Clip.")]);
    check(&sandbox, "memory leak", &[]);
    check(&sandbox, "nan loss", &["7/2"]);
}

#[test]
fn a_scan_does_not_wait_for_another_process_to_rebuild_the_index() {
    let sandbox = with_five_threads();
    fs::remove_dir_all(sandbox.data_folder().join("index")).unwrap();
    let lock = fs::File::create(sandbox.data_folder().join("index.lock")).unwrap();
    lock.lock().unwrap();
    assert!(places(&finding(&sandbox, NO_CARD)["links"])[0].contains("/search?q="));
    let status = sandbox.run(&["status", "--format", "json"]).json();
    assert!(status["corpus"]["problem"].as_str().unwrap().contains("index is behind"), "{status}");
}

#[test]
fn an_unusable_store_is_explained_and_left_alone_and_cards_still_work() {
    let sandbox = with_five_threads();
    let store = sandbox.data_folder().join("threads.sqlite");
    rusqlite::Connection::open(&store).unwrap().pragma_update(None, "user_version", 2).unwrap();
    for (bytes, cause) in
        [(fs::read(&store).unwrap(), "from a newer torchmedic"), (vec![b'x'; 9000], "is damaged")]
    {
        fs::write(&store, &bytes).unwrap();
        let status = sandbox.run(&["status", "--format", "json"]).json();
        assert!(status["corpus"]["problem"].as_str().unwrap().contains(cause), "{status}");
        let refused = sandbox.run(&["import", "topics.json"]);
        assert!(refused.code == Some(2) && refused.stderr.contains(cause), "{}", refused.stderr);
        let searched = sandbox.run(&["search", "mat1 and mat2 shapes cannot be multiplied"]);
        assert!(searched.stderr.contains(cause) && searched.stdout.contains("matmul-shape-mismatch"));
        assert!(fs::read(&store).unwrap() == bytes);
    }
}

#[test]
fn searching_writes_nothing_so_a_read_only_folder_will_do() {
    let sandbox = with_five_threads();
    let files =
        || walkdir::WalkDir::new(sandbox.data_folder()).sort_by_file_name().into_iter().map(Result::unwrap);
    for lock in files().filter(|file| file.path().extension() == Some("lock".as_ref())).collect::<Vec<_>>() {
        fs::remove_file(lock.path()).unwrap();
    }
    let state = || {
        files()
            .map(|file| (file.metadata().unwrap().modified().unwrap(), file.into_path()))
            .collect::<Vec<_>>()
    };
    let before = state();
    check(&sandbox, "memory leak", &["1/2", "4"]);
    assert_eq!(state(), before);
}
