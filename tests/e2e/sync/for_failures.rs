//! `sync --for`, and reading what it fetched.

use serde_json::json;

use super::discourse::{Discourse, Reply, Topic};
use super::{assert_fails, check, forum_of, sync};
use crate::import::stored;
use crate::support::Sandbox;

pub const FAILURE: &str = "RuntimeError: torch lattice of secret_project refused to fold";
const FOR_THE_LOG: [&str; 3] = ["--mirror", "--for", "train.log"];

/// A project with a failed run, whose card cites threads 3, 1, 2 and 4.
pub fn failed_project() -> Sandbox {
    let sandbox = Sandbox::new();
    let card = "+++\ntitle = 'Seam'\nsignatures = ['refused to fold']\nexamples = ['RuntimeError: refused to fold']\n\
        solved_threads = [3, 1, 2, 4]\n+++\n**Fix:** unfold.\n";
    sandbox.write("cards/seam.md", card);
    sandbox.write("torchmedic.toml", "card_folders = ['cards']");
    sandbox.write("train.log", FAILURE);
    sandbox
}

#[test]
fn it_fetches_one_failures_threads_and_shows_the_answer() {
    let (sandbox, forum) = (failed_project(), forum_of(9));
    assert_fails(&sandbox.run(&["thread", "3"]), "are not stored");
    let outcome = sync(&sandbox, &forum, &FOR_THE_LOG);
    assert!(
        !forum
            .site()
            .requests
            .iter()
            .any(|sent| format!("{}{:?}", sent.url, sent.headers).contains("secret"))
    );
    assert_eq!(forum.take_requests(), ["robots", "3", "1", "2"]);
    assert!(outcome.stderr.contains("no text of a log is sent"), "{}", outcome.stderr);
    for part in
        ["Subject n3", "https://discuss.pytorch.org/t/3/2", "Accepted answer by helper in 2024", "Reply 2"]
    {
        assert!(outcome.stdout.contains(part), "{part} in {}", outcome.stdout);
    }

    assert!(sync(&sandbox, &forum, &FOR_THE_LOG).stdout.contains("Reply 2"));
    assert_eq!(forum.take_requests(), [""; 0], "what is stored is not asked for again");
    let whole = sandbox.run(&["thread", "https://discuss.pytorch.org/t/subject/3/2"]).stdout;
    assert!(whole.contains("Question by asker in 2024\n\n  Reply 1"), "{whole}");
}

#[test]
fn one_failure_never_takes_more_than_five_requests() {
    let long = Topic { posts: 70, accepted: Some(45), ..Topic::solved("Long") };
    let forum = Discourse::start((1..=4).map(|number| (number, long.clone())));
    let outcome =
        check(&failed_project(), &forum, &FOR_THE_LOG, &["3", "3?post_number=45", "1", "1?post_number=45"]);
    assert!(outcome.stdout.contains("Reply 45"), "{}", outcome.stdout);

    forum.site().faults = vec![("/t/", Reply::new(503, "")); 20];
    assert_fails(&sync(&failed_project(), &forum, &FOR_THE_LOG), "HTTP 503");
    assert_eq!(forum.take_requests().len(), 5);
}

#[test]
fn a_thread_that_is_missing_is_passed_over_and_not_removed() {
    let (sandbox, forum) = (failed_project(), forum_of(2));
    sandbox.write("titles.csv", "id,title\n3,Gone from the mirror\n");
    sandbox.run(&["import", "titles.csv"]);
    let outcome =
        check(&sandbox, &forum, &[&FOR_THE_LOG[..], &["--format", "json"]].concat(), &["3", "1", "2"]);
    assert_eq!((&outcome.json()["threads"][0]["title"], stored(&sandbox)), (&json!("Subject n1"), 3));
}

#[test]
fn nothing_is_asked_for_a_clean_log_or_of_another_forum() {
    let (sandbox, forum) = (failed_project(), forum_of(4));
    assert!(sync(&sandbox, &forum, &["--for", "train.log"]).stderr.contains("--mirror"));
    sandbox.write("train.log", "epoch 1 loss 0.3\n");
    assert_eq!(sync(&sandbox, &forum, &FOR_THE_LOG).stdout, "No failure was found.\n");
    assert_fails(&sync(&sandbox, &forum, &["--for", "absent.log"]), "absent.log");
    assert_eq!(forum.take_requests(), [""; 0]);
}
