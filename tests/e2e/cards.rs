//! `torchmedic cards`, `explain` and `status`, a team's own cards, and the settings that steer them.

use serde_json::{Value, json};

use crate::support::{Sandbox, finish};

const TEAM_CARD: &str = r"+++
title = 'Labels start at 1 in our exports'
signatures = ['Target (?<label>\S+) is out']
examples = ['IndexError: Target 7 is out of bounds.']
+++
{% if label is defined %}Label {{ label }} is one too high. {% endif %}Pass `--zero-based`.
";

fn findings(sandbox: &Sandbox, log: &str) -> (Value, String) {
    let outcome = finish(sandbox.command(&["scan", "--format", "json"]), log.as_bytes());
    (outcome.json()["findings"].take(), outcome.stderr)
}

#[test]
fn cards_lists_what_status_counts_and_explain_shows() {
    let sandbox = Sandbox::new();
    let cards = sandbox.run(&["cards", "--format", "json"]).json()["cards"].take();
    let status = sandbox.run(&["status", "--format", "json"]).json();
    assert_eq!((&status["cards"], &status["threads"]), (&json!(cards.as_array().unwrap().len()), &json!(0)));
    let card = cards.as_array().unwrap().iter().find(|card| card["id"] == "cuda-out-of-memory").unwrap();
    let explained = sandbox.run(&["explain", "cuda-out-of-memory"]).stdout;
    assert!(explained.contains(card["title"].as_str().unwrap()));
    assert!(explained.contains(card["links"][0]["url"].as_str().unwrap()));
    assert!(!sandbox.data_folder().exists());
}

#[test]
fn released_ids_still_exist() {
    let cards = Sandbox::new().run(&["cards"]).stdout;
    let ids: Vec<&str> = cards.lines().filter_map(|line| line.split(' ').next()).collect();
    let lost: Vec<&str> =
        include_str!("released-card-ids.txt").lines().filter(|id| !ids.contains(id)).collect();
    assert_eq!(lost, [""; 0]);
}

#[test]
fn an_unknown_id_suggests_others() {
    let outcome = Sandbox::new().run(&["explain", "cuda-memory"]);
    assert_eq!(outcome.code, Some(2));
    assert!(outcome.stderr.contains("cuda-out-of-memory"));
}

#[test]
fn a_teams_card_wins_and_a_broken_one_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("pyproject.toml", "[tool.torchmedic]\ncard_folders = ['cards']\n");
    sandbox.write("cards/one-based-labels.md", format!("\u{feff}{}", TEAM_CARD.replace('\n', "\r\n")));
    sandbox.write("cards/bad-pattern.md", TEAM_CARD.replace("(?<label>", "(?<label>("));
    sandbox.write("cards/bad-template.md", TEAM_CARD.replace("endif", "end"));
    let (found, complaints) = findings(&sandbox, "IndexError: Target <b>7</b> is out of bounds.");
    assert_eq!(found[0]["card"], "one-based-labels");
    assert!(found[0]["advice"].as_str().unwrap().contains("Label `<b>7</b>` is one too high."));
    assert!(complaints.contains("bad-pattern.md:3: invalid pattern: unclosed group"), "{complaints}");
    assert!(complaints.contains("bad-template.md:6: syntax error"), "{complaints}");
}

#[test]
fn a_card_cites_threads_outside_the_forum() {
    let sandbox = Sandbox::new();
    let url = "https://github.com/team/exporter/issues/7";
    let card = |url| {
        TEAM_CARD.replacen("\n", &format!("\nresolutions = [{{ url = '{url}', note = 'use `<b>`' }}]\n"), 1)
    };
    sandbox.write("torchmedic.toml", "card_folders = ['cards']");
    sandbox.write("cards/one-based-labels.md", card(url));
    sandbox.write("cards/not-on-the-web.md", card("command:quit"));
    let (found, complaints) = findings(&sandbox, "IndexError: Target 7 is out of bounds.");
    assert_eq!(found[0]["links"], json!([{ "url": url, "solved": true }]));
    assert!(found[0]["advice"].as_str().unwrap().contains(&format!("[exporter#7]({url}): use `<b>`")));
    assert!(complaints.contains("not-on-the-web.md:2: a resolution's url must be"), "{complaints}");
}

#[test]
fn check_tests_a_card_against_its_examples() {
    let sandbox = Sandbox::new();
    sandbox.write("cards/one-based-labels.md", TEAM_CARD);
    assert_eq!(sandbox.run(&["cards", "--check", "cards"]).code, Some(0));
    sandbox.write("cards/one-based-labels.md", TEAM_CARD.replace("'Target (", "'Label ("));
    let outcome = sandbox.run(&["cards", "--check", "cards"]);
    assert_eq!(outcome.code, Some(1));
    assert!(outcome.stdout.contains("selects [\"target-out-of-bounds\"]"), "{}", outcome.stdout);
}

#[test]
fn a_card_can_be_muted_or_given_another_severity() {
    let sandbox = Sandbox::new();
    let log = "IndexError: Target 7 is out of bounds.";
    sandbox.write("torchmedic.toml", "mute = ['target-out-of-bounds']");
    assert_eq!(findings(&sandbox, log).0, json!([]));
    sandbox.write("torchmedic.toml", "[severity]\ntarget-out-of-bounds = 'hint'");
    assert_eq!(findings(&sandbox, log).0[0]["severity"], "hint");
}

#[test]
fn a_bad_setting_is_named_and_costs_no_other() {
    let sandbox = Sandbox::new();
    let log = "IndexError: Target 7 is out of bounds.";
    sandbox
        .write("torchmedic.toml", "checks = 3\nmuet = []\nmute = ['target-out-of-bounds', 'no-such-card']");
    let (found, complaints) = findings(&sandbox, log);
    assert_eq!(found, json!([]));
    for cause in ["torchmedic.toml: checks: invalid type", "unknown field `muet`", "\"no-such-card\""] {
        assert!(complaints.contains(cause), "{complaints}");
    }
    sandbox.write("torchmedic.toml", "checks = true\nmute = [");
    assert!(findings(&sandbox, log).1.contains("torchmedic.toml:2: "));
}

#[test]
fn completions_name_the_commands() {
    assert!(Sandbox::new().run(&["completions", "bash"]).stdout.contains("explain"));
}

#[test]
fn cards_and_explain_say_what_has_been_reproduced() {
    let sandbox = Sandbox::new();
    let is_reproduced =
        |id: &str| sandbox.run(&["explain", id, "--format", "json"]).json()["reproduced"].take();
    assert_eq!(is_reproduced("matmul-shape-mismatch"), true);
    assert_eq!(is_reproduced("ecc-error"), false);
    assert!(sandbox.run(&["explain", "ecc-error"]).stdout.contains("Not reproduced"));

    let list = sandbox.run(&["cards"]).stdout;
    let is_marked =
        |id: &str| list.lines().find(|row| row.starts_with(id)).unwrap().ends_with("(reproduced)");
    assert!(is_marked("matmul-shape-mismatch"));
    assert!(!is_marked("ecc-error"));

    sandbox.write("pyproject.toml", "[tool.torchmedic]\ncard_folders = ['cards']\n");
    sandbox.write("cards/matmul-shape-mismatch.md", "+++\ntitle = 'Ours'\n+++\nAsk the team.\n");
    assert_eq!(is_reproduced("matmul-shape-mismatch"), false, "the reproduction ran the built-in card's fix");
}
