//! `sync`, against a forum on the loopback interface.

pub mod discourse;
pub mod for_failures;
mod from_a_file;
mod released_store;

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use self::discourse::{Discourse, Form, Reply, Topic};
use crate::import::stored;
use crate::search::threads;
use crate::support::{Outcome, Sandbox, finish};

const KEY: &str = "s3cret-key";

fn command(sandbox: &Sandbox, forum: &Discourse, options: &[&str]) -> Command {
    let delay: &[&str] = if options.contains(&"--delay") { &[] } else { &["--delay", "0"] };
    let mut command = sandbox.command(&[&["sync", "--forum", &forum.url], delay, options].concat());
    for variable in ["TORCHMEDIC_API_KEY", "TORCHMEDIC_API_USERNAME", "TORCHMEDIC_API_FORUM"] {
        command.env_remove(variable);
    }
    command
}

fn sync(sandbox: &Sandbox, forum: &Discourse, options: &[&str]) -> Outcome {
    finish(command(sandbox, forum, options), b"")
}

/// Syncs, and expects success and these requests after robots.txt.
#[track_caller]
fn check(sandbox: &Sandbox, forum: &Discourse, options: &[&str], expect: &[&str]) -> Outcome {
    let outcome = sync(sandbox, forum, options);
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert_eq!(forum.take_requests(), [&["robots"], expect].concat());
    outcome
}

#[track_caller]
fn assert_fails(outcome: &Outcome, cause: &str) {
    assert!(
        outcome.code == Some(2) && outcome.stderr.contains(cause),
        "{:?} {}",
        outcome.code,
        outcome.stderr
    );
}

/// Solved threads from 1 to `count`, each of which a search for `n1`, `n2`... finds.
fn forum_of(count: u64) -> Discourse {
    Discourse::start((1..=count).map(|number| (number, Topic::solved(&format!("Subject n{number}")))))
}

fn answer(sandbox: &Sandbox, words: &str) -> Option<String> {
    threads(sandbox, words)[0]["answer"].as_str().map(str::to_owned)
}

#[test]
fn titles_come_first_then_bodies_with_errors_first() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(3));
    forum.site().topics.insert(2, Topic::solved("RuntimeError: bad seam"));
    forum.site().topics.insert(4, Topic { accepted: None, ..Topic::solved("Open question") });
    let first = check(&sandbox, &forum, &["--limit", "0"], &["page 0", "page 1"]);
    assert!(first.stderr.contains(&format!("{}/tos", forum.url)), "{}", first.stderr);
    assert_eq!((stored(&sandbox), answer(&sandbox, "bad seam")), (3, None));

    let second = check(&sandbox, &forum, &[], &["2", "3", "1"]);
    assert_eq!((&*second.stdout, &*second.stderr), ("Synced: 0 new, 3 fetched, 0 removed.\n", ""));
    let thread = &threads(&sandbox, "bad seam")[0];
    assert_eq!(
        [&thread["url"], &thread["answer"]],
        [&json!(format!("{}/t/2/2", forum.url)), &json!("Reply 2 of day 1")]
    );
    check(&sandbox, &forum, &[], &["page 0", "page 1"]);
}

#[test]
fn on_the_pytorch_forum_the_cited_threads_come_before_all_else() {
    let sandbox = Sandbox::new();
    let cards = sandbox.run(&["cards", "--format", "json"]).json();
    let links = cards["cards"].as_array().unwrap().iter().flat_map(|card| card["links"].as_array().unwrap());
    let cited: Vec<&str> = links
        .filter_map(|link| link["url"].as_str()?.strip_prefix("https://discuss.pytorch.org/t/"))
        .collect();
    let forum =
        Discourse::start(cited.iter().map(|number| (number.parse().unwrap(), Topic::solved("Cited"))));
    forum.site().page_cap = Some(1);
    let mut fetched = Vec::new();
    for _ in 0..2 {
        assert_eq!(sync(&sandbox, &forum, &["--mirror", "--limit", "3"]).code, Some(0));
        fetched.extend(forum.take_requests().drain(1..4));
    }
    assert!(fetched.iter().all(|number| cited.contains(&number.as_str())), "{fetched:?}");
    assert!(fetched[3..].iter().all(|number| !fetched[..3].contains(number)), "{fetched:?}");
    assert!(
        threads(&sandbox, "cited")[0]["url"].as_str().unwrap().starts_with("https://discuss.pytorch.org/t/")
    );
}

#[test]
fn an_answer_beyond_the_first_twenty_posts_is_found_in_every_form() {
    let long = |form, title| Topic { posts: 70, accepted: Some(45), form, ..Topic::solved(title) };
    let forum = Discourse::start([
        (1, long(Form::List, "n1")),
        (2, long(Form::Object, "n2")),
        (3, long(Form::PostFlag, "n3")),
    ]);
    let sandbox = Sandbox::new();
    assert_eq!(sync(&sandbox, &forum, &[]).code, Some(0));
    for title in ["n1", "n2", "n3"] {
        assert_eq!(answer(&sandbox, title).unwrap(), "Reply 45 of day 1");
    }
    let requests = forum.take_requests();
    assert_eq!(requests[6..], ["2", "2?post_number=45", "1", "1?post_number=45"]);
}

#[test]
fn a_later_run_takes_what_changed() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(7));
    forum.site().topics.get_mut(&1).unwrap().accepted = None;
    sync(&sandbox, &forum, &[]);
    forum.take_requests();
    {
        let topics = &mut forum.site().topics;
        topics.get_mut(&1).unwrap().accepted = Some(2);
        topics.get_mut(&2).unwrap().day = 9;
        topics.get_mut(&3).unwrap().accepted = None;
        topics.get_mut(&4).unwrap().is_listed = false;
        topics.remove(&5);
    }
    let outcome = check(&sandbox, &forum, &[], &["page 0", "page 1", "1", "5", "4", "3", "2"]);
    assert_eq!(outcome.stdout, "Synced: 1 new, 3 fetched, 2 removed.\n");
    assert_eq!(
        [answer(&sandbox, "n1").unwrap(), answer(&sandbox, "n2").unwrap()],
        ["Reply 2 of day 1", "Reply 2 of day 9"]
    );
    assert_eq!(threads(&sandbox, "n3")[0]["solved"], false);
    assert!(threads(&sandbox, "n4").is_empty() && threads(&sandbox, "n5").is_empty());
    check(&sandbox, &forum, &[], &["page 0", "page 1"]);

    forum.site().topics.get_mut(&3).unwrap().accepted = Some(2);
    check(&sandbox, &forum, &[], &["page 0", "page 1", "3"]);
}

#[test]
fn old_copies_are_read_again() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(2));
    check(&sandbox, &forum, &[], &["page 0", "2", "1"]);
    let store = rusqlite::Connection::open(sandbox.data_folder().join("threads.sqlite")).unwrap();
    store.execute("UPDATE visits SET fetched_at = fetched_at - 31 * 86400 WHERE number = 1", []).unwrap();
    check(&sandbox, &forum, &[], &["page 0", "1"]);
}

#[test]
fn a_list_that_is_cut_short_removes_nothing_and_is_resumed() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(7));
    sync(&sandbox, &forum, &[]);
    forum.site().faults = vec![("&page=1", Reply::new(502, "Bad gateway")); 4];
    assert_fails(&sync(&sandbox, &forum, &[]), "HTTP 502");
    forum.take_requests();
    check(&sandbox, &forum, &[], &["page 1", "page 2"]);

    forum.site().page_cap = Some(1);
    assert!(check(&sandbox, &forum, &[], &["page 0", "page 1"]).stderr.contains("no more than 1 pages"));
    assert_eq!(stored(&sandbox), 7);
}

#[test]
fn a_forum_without_the_solved_plugin_has_no_solved_threads() {
    let forum = Discourse::start([(1, Topic { accepted: None, ..Topic::solved("n1") })]);
    forum.site().lacks_solved_plugin = true;
    let sandbox = Sandbox::new();
    assert!(check(&sandbox, &forum, &[], &["page 0", "1"]).stderr.contains("does not mark solved topics"));
    assert_eq!(threads(&sandbox, "n1")[0]["solved"], false);
}

#[test]
fn it_names_itself_and_keeps_a_second_between_requests() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(1));
    let started = Instant::now();
    assert_eq!(sandbox.run(&["sync", "--forum", &forum.url]).code, Some(0));
    let requests = &forum.site().requests;
    assert!(requests.iter().all(|request| request.headers["user-agent"].starts_with("torchmedic/")));
    assert!(requests[2].at - started >= Duration::from_secs(2));
}

#[test]
fn robots_txt_is_obeyed() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(2));
    forum.site().robots = Some("User-agent: *\nDisallow: /search\n\nUser-agent: torchmedic\nDisallow: /\n");
    assert_fails(&sync(&sandbox, &forum, &[]), "robots.txt");
    assert_eq!(forum.take_requests(), ["robots"]);

    forum.site().robots = Some("User-agent: *\nDisallow: /t/2*\nCrawl-delay: 0.3\n");
    let started = Instant::now();
    assert_fails(&sync(&sandbox, &forum, &[]), "robots.txt does not allow it");
    assert!(started.elapsed() >= Duration::from_millis(600));
    assert_eq!(forum.take_requests(), ["robots", "page 0", "1"]);
}

#[test]
fn every_shape_of_rate_limit_is_waited_out() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(4));
    let from_controller = json!({"error_type": "rate_limit", "extras": {"wait_seconds": 1.5}});
    forum.site().faults = vec![
        ("/t/4", Reply::new(429, "Slow down").with("Retry-After", "2")),
        ("/t/3", Reply::new(429, from_controller)),
        ("/t/2", Reply::new(429, "<html>nginx</html>")),
        ("/t/1", Reply::new(429, "Slow down").with("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT")),
    ];
    assert_fails(&sync(&sandbox, &forum, &[]), "asks to wait");
    let times: Vec<Instant> = forum.site().requests.iter().map(|request| request.at).collect();
    assert_eq!(forum.take_requests()[3..], ["4", "4", "3", "3", "2", "2", "1"]);
    for (refused, seconds) in [(3, 2.0), (5, 1.5), (7, 1.0)] {
        assert!((times[refused + 1] - times[refused]).as_secs_f64() >= seconds);
    }
    assert!(answer(&sandbox, "n2").is_some());
}

#[test]
fn a_failing_thread_is_left_for_the_next_run() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(4));
    forum.site().faults = vec![("/t/4", Reply::new(500, "")); 4];
    forum
        .site()
        .faults
        .extend([("/t/3", Reply::new(200, "<html>Maintenance</html>")), ("/t/2", Reply::new(503, ""))]);
    assert_fails(&sync(&sandbox, &forum, &[]), "Thread 3 is left for next time");
    assert_eq!((stored(&sandbox), answer(&sandbox, "n2").is_some()), (4, true));
    forum.take_requests();
    check(&sandbox, &forum, &[], &["page 0", "page 1", "4", "3"]);
}

#[test]
fn a_ban_stops_the_run_but_a_private_topic_does_not() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(3));
    forum.site().faults = vec![
        ("/t/3", Reply::new(403, json!({"error_type": "invalid_access"}))),
        ("/t/2", Reply::new(403, "Crawler is not allowed!")),
    ];
    assert_fails(&sync(&sandbox, &forum, &[]), "HTTP 403");
    assert_eq!((forum.take_requests().last().unwrap().as_str(), stored(&sandbox)), ("2", 2));
}

#[test]
fn a_key_that_is_revoked_in_mid_run_removes_nothing() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(2));
    sync(&sandbox, &forum, &["--limit", "0"]);
    forum.site().faults = vec![(".json", Reply::new(403, json!({"error_type": "invalid_access"}))); 9];
    assert_fails(&sync(&sandbox, &forum, &[]), "refuses to list its topics");
    assert_eq!(stored(&sandbox), 2);
}

#[test]
fn a_private_forum_takes_either_kind_of_key() {
    for (header, username) in [("api-key", "system"), ("user-api-key", "")] {
        let (sandbox, forum) = (Sandbox::new(), forum_of(1));
        forum.site().key = Some((header, KEY));
        assert_fails(&sync(&sandbox, &forum, &[]), "a private forum needs TORCHMEDIC_API_KEY");
        let mut command = command(&sandbox, &forum, &[]);
        command.env("TORCHMEDIC_API_KEY", KEY).env("TORCHMEDIC_API_USERNAME", username);
        command.env("TORCHMEDIC_API_FORUM", &forum.url);
        let outcome = finish(command, b"");
        assert!(answer(&sandbox, "n1").is_some(), "{}", outcome.stderr);
        let store = std::fs::read(sandbox.data_folder().join("threads.sqlite")).unwrap();
        assert!(
            !format!("{}{}{}", outcome.stdout, outcome.stderr, String::from_utf8_lossy(&store)).contains(KEY)
        );
    }
}

#[test]
fn a_key_reaches_no_forum_but_its_own() {
    let (sandbox, own, other) = (Sandbox::new(), forum_of(1), forum_of(1));
    let with_key = |forum| {
        let mut command = command(&sandbox, forum, &[]);
        command.env("TORCHMEDIC_API_KEY", KEY).env("TORCHMEDIC_API_FORUM", &own.url);
        finish(command, b"")
    };
    own.site().faults =
        vec![("/t/1", Reply::new(301, "").with("Location", &format!("{}/t/1.json", other.url)))];
    assert_eq!(with_key(&own).code, Some(0));
    assert!(other.take_requests().is_empty());

    assert!(with_key(&other).stderr.contains("TORCHMEDIC_API_KEY is not sent"));
    let requests = &other.site().requests;
    assert_eq!(requests.len(), 3);
    assert!(requests.iter().all(|request| request.headers.values().all(|value| !value.contains(KEY))));
}

#[test]
fn what_is_not_an_open_forum_is_named() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(1));
    for (reply, cause) in [
        (Reply::new(302, "").with("Location", "/login"), "asks for a login"),
        (Reply::new(200, "<html>Sign in</html>"), "a page that is not JSON"),
        (Reply::new(404, "Not found"), "is it a Discourse forum?"),
    ] {
        forum.site().faults = vec![("latest", reply)];
        assert_fails(&sync(&sandbox, &forum, &[]), cause);
    }
}

#[test]
fn offline_it_says_so_and_keeps_what_it_has() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(1));
    sync(&sandbox, &forum, &[]);
    // The port stays ours, so that no other test's forum can answer on it.
    let hanging_up = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", hanging_up.local_addr().unwrap());
    std::thread::spawn(move || hanging_up.incoming().for_each(drop));
    assert_fails(&sandbox.run(&["sync", "--forum", &url]), "Are you offline?");
    assert!(answer(&sandbox, "n1").is_some());
}

#[test]
fn a_second_sync_is_refused_while_searches_go_on() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(1));
    forum.site().faults = vec![("/t/1", Reply::new(429, "").with("Retry-After", "600"))];
    let mut first = command(&sandbox, &forum, &[]).spawn().unwrap();
    while forum.site().requests.len() < 3 && first.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    let (second, found) = (sync(&sandbox, &forum, &[]), threads(&sandbox, "n1"));
    first.kill().unwrap();
    first.wait().unwrap();
    assert_fails(&second, "another sync is running");
    assert_eq!(found.len(), 1);
}

#[test]
fn killed_anywhere_it_resumes_and_repeats_little() {
    let (sandbox, forum) = (Sandbox::new(), forum_of(40));
    let mut random = fastrand::Rng::with_seed(7);
    let (kills, mut kept) = (10, 0);
    for _ in 0..kills {
        let moment = forum.site().requests.len() + random.usize(1..8);
        let mut run = command(&sandbox, &forum, &[]).spawn().unwrap();
        while forum.site().requests.len() < moment && run.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_micros(random.u64(..3000)));
        run.kill().unwrap();
        run.wait().unwrap();
        let now = stored(&sandbox);
        assert!(now >= kept);
        kept = now;
    }
    assert_eq!(sync(&sandbox, &forum, &[]).code, Some(0));
    assert_eq!(sandbox.run(&["status", "--format", "json"]).json()["corpus"]["answers"], 40);
    let fetched = forum.take_requests().iter().filter(|request| request.parse::<u64>().is_ok()).count();
    assert!(fetched <= 40 + kills, "{fetched} requests for 40 threads");
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_it_and_loses_nothing() {
    let sandbox = Sandbox::new();
    let forum =
        Discourse::start((1..=60).map(|number| (number, Topic { posts: 20, ..Topic::solved("Subject") })));
    let outcome =
        crate::import::on_a_full_disk(&sandbox, &["sync", "--forum", &forum.url, "--delay", "0"], 90);
    assert_fails(&outcome, "disk");
    let answers =
        || sandbox.run(&["status", "--format", "json"]).json()["corpus"]["answers"].as_u64().unwrap();
    let kept = answers();
    assert!(kept > 0);
    assert_eq!(sync(&sandbox, &forum, &["--format", "json"]).json()["fetched"], 60 - kept);
    assert_eq!(answers(), 60);
}
