//! Seeded random edits, compared with a fresh scan of the same text.

use serde_json::{Value, json};

use super::client::{Editor, range};
use super::{MISMATCH, WARNING, failed_run};
use crate::support::{Sandbox, finish};

fn position(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..offset];
    (before.matches('\n').count(), before.rsplit('\n').next().unwrap().encode_utf16().count())
}

fn check(seed: u64, mut text: String, rounds: usize) {
    let pieces =
        [&failed_run("train.py"), MISMATCH, WARNING, "\n", "\n", "é😀", " 50%\r", "$ python train.py\n", ""];
    let mut random = fastrand::Rng::with_seed(seed);
    let sandbox = Sandbox::new();
    // This client counts lines as `scan` does.
    let mut editor = Editor::start_with(&sandbox, json!({ "clientInfo": { "name": "Neovim" } }));
    editor.open("a.log", "log", &text);
    let mut compared = 0;
    for round in 0..rounds {
        for _ in 0..random.usize(1..6) {
            let mut start = text.floor_char_boundary(random.usize(..=text.len()));
            if random.bool() {
                start = text[..start].rfind('\n').map_or(0, |feed| feed + 1);
            }
            let end = text.floor_char_boundary(start + random.choice([0, 0, 3, 200]).unwrap());
            let (place, piece) =
                (range(position(&text, start), position(&text, end)), random.choice(pieces).unwrap());
            text.replace_range(start..end, piece);
            match random.u8(..8) {
                0 => editor.edit("a.log", Value::Null, &text),
                _ => editor.edit("a.log", place, piece),
            }
        }
        let scan = finish(sandbox.command(&["scan", "-", "--format", "json"]), text.as_bytes()).json();
        let scanned = scan["findings"].as_array().unwrap().iter();
        let scanned: Vec<Value> =
            scanned.map(|found| json!([found["line"], found["card"], found["message"]])).collect();
        let line = |found: &Value| found["range"]["start"]["line"].as_u64().unwrap() + 1;
        let message = |found: &Value| json!(found["message"].as_str().unwrap().lines().next());
        let shown = editor.diagnostics("a.log").into_iter();
        let shown: Vec<Value> =
            shown.map(|found| json!([line(&found), found["code"], message(&found)])).collect();
        assert_eq!(shown, scanned, "seed {seed}, round {round}");
        compared += scanned.len();
    }
    assert!(compared > 0);
}

#[test]
fn in_a_short_log() {
    (1..=2).for_each(|seed| check(seed, failed_run("train.py"), 10));
}

#[test]
fn in_a_log_with_several_checkpoints() {
    check(3, (0..16_000).map(|step| format!("step {step:>90}\n")).collect(), 6);
}
