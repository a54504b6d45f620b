//! Imports point one way, as `docs/architecture.md` draws them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

/// Each may import those before it.
const ROOMS: [&str; 10] =
    ["base", "log", "python", "cards", "triage", "lint", "threads", "host", "workspace", "render"];
const SHELLS: [&str; 2] = ["cli", "lsp"];

fn source_of(folder: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("server/src").join(folder);
    let files = ignore::Walk::new(root).map(|entry| entry.unwrap().into_path());
    let rust = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    rust.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

#[track_caller]
fn check(folder: &str, allowed: &[&str]) {
    let import = Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    let mut forbidden = BTreeSet::new();
    for (file, source) in source_of(folder) {
        for found in import.captures_iter(&source) {
            if found[1] != *folder && !allowed.contains(&&found[1]) {
                forbidden.insert(format!("{file} imports {}", &found[1]));
            }
        }
    }
    assert!(forbidden.is_empty(), "{forbidden:#?}");
}

#[test]
fn a_room_imports_only_those_before_it() {
    for (position, room) in ROOMS.iter().enumerate() {
        check(room, &ROOMS[..position]);
    }
}

#[test]
fn a_shell_imports_only_the_workspace_and_render() {
    for shell in SHELLS {
        check(shell, &["workspace", "render"]);
    }
}

#[test]
fn only_the_server_knows_the_protocol() {
    for (file, source) in ROOMS.iter().chain(&["cli"]).flat_map(|folder| source_of(folder)) {
        assert!(!source.contains("tower_lsp"), "{file}");
    }
}

#[test]
fn every_folder_is_a_room_or_a_shell_and_is_on_the_map() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let map = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    for entry in fs::read_dir(root.join("server/src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if !["lib.rs", "main.rs"].contains(&&*name) {
            assert!(ROOMS.contains(&&*name) || SHELLS.contains(&&*name), "{name}");
            assert!(map.contains(&format!("`{name}`")), "{name}");
        }
    }
}
