//! `torchmedic check`

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, finish};

const BROKEN: &str = "import torch; total = 0  # café
for x in loader:
    loss = model(x)
    loss.backward()
    optimizer.step()
    total += loss
";

const FIXED: &str = "import torch; total = 0  # café
for x in loader:
    loss = model(x)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    total += loss.detach()
";

/// Each finding as `path:line card`, with the cell before the line in a notebook.
fn findings(outcome: &Outcome) -> Vec<String> {
    let describe = |finding: &Value| {
        let text = |key: &str| finding[key].as_str().unwrap().replace('\\', "/");
        let cell = finding["cell"].as_u64().map(|cell| format!("{cell}:")).unwrap_or_default();
        format!("{}:{cell}{} {}", text("path"), finding["line"], text("card"))
    };
    outcome.json()["findings"].as_array().unwrap().iter().map(describe).collect()
}

fn check(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    sandbox.run(&[&["check", "--format", "json"], arguments].concat())
}

#[test]
fn reports_pitfalls_with_their_cards() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("train.py", BROKEN);
    let outcome = check(&sandbox, &["train.py"]);
    assert_eq!(findings(&outcome), ["train.py:5 missing-zero-grad", "train.py:6 loss-kept-with-graph"]);
    assert_eq!(outcome.code, Some(0));
    let first = &outcome.json()["findings"][0];
    assert_eq!(first["severity"], "warning");
    assert_eq!(first["links"][0], json!({"url": "https://discuss.pytorch.org/t/4903", "solved": true}));

    let text = sandbox.run(&["check", "train.py"]).stdout;
    assert!(text.contains("warning[missing-zero-grad]") && text.contains("`--fix` can correct 2."), "{text}");
    assert_eq!(fs::read_to_string(path).unwrap(), BROKEN);
}

#[test]
fn reads_folders_and_standard_input() {
    let sandbox = Sandbox::new();
    for name in ["src/train.py", "notes.txt", ".venv/lib.py", "env/site-packages/lib.py"] {
        sandbox.write(name, BROKEN.replace("total += loss", ""));
    }
    assert_eq!(findings(&check(&sandbox, &[])), ["./src/train.py:5 missing-zero-grad"]);
    let piped = finish(sandbox.command(&["check", "--format", "json", "-"]), BROKEN.as_bytes());
    assert_eq!(findings(&piped), ["-:5 missing-zero-grad", "-:6 loss-kept-with-graph"]);
}

#[test]
fn settings_mute_checks_and_make_them_errors() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("train.py", BROKEN);
    sandbox.write("torchmedic.toml", "mute = ['loss-kept-with-graph']\nseverity.missing-zero-grad = 'error'");
    let outcome = check(&sandbox, &["train.py"]);
    assert_eq!(findings(&outcome), ["train.py:5 missing-zero-grad"]);
    assert_eq!(outcome.code, Some(1));
    assert_eq!(check(&sandbox, &["--fix", "train.py"]).code, Some(0));
    assert_eq!(fs::read_to_string(path).unwrap(), FIXED.replace(".detach()", ""));
}

#[test]
fn a_fix_changes_nothing_else() {
    type Variant = fn(&str) -> Vec<u8>;
    let variants: [(&str, Variant); 9] = [
        ("plain", |text| text.into()),
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("tabs", |text| text.replace("    ", "\t").into()),
        ("no final newline", |text| text.trim_end().into()),
        ("BOM", |text| format!("\u{feff}{text}").into()),
        ("Latin-1", |text| text.chars().map(|c| c as u8).collect()),
        ("UTF-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        // The second byte of this character is that of a backslash.
        ("Shift JIS", |text| {
            [b"# coding: shift_jis\nname = '\x95\x5c'\n", text.replace('é', "e").as_bytes()].concat()
        }),
    ];
    for (name, encode) in variants {
        let sandbox = Sandbox::new();
        let path = sandbox.write("train.py", encode(BROKEN));
        let outcome = check(&sandbox, &["--fix", "train.py"]);
        assert_eq!(fs::read(path).unwrap(), encode(FIXED), "{name}");
        assert_eq!((findings(&outcome).len(), outcome.code), (0, Some(0)), "{name}");
        assert!(outcome.stderr.contains("train.py: fixed 2"), "{name}: {}", outcome.stderr);
        assert_eq!(fs::read_dir(sandbox.folder()).unwrap().count(), 1, "{name}");
    }
}

#[test]
fn reports_what_is_left_at_its_new_line() {
    let sandbox = Sandbox::new();
    sandbox.write("train.py", format!("{BROKEN}if rank == 0:\n    torch.distributed.barrier()\n"));
    assert_eq!(findings(&check(&sandbox, &["--fix", "train.py"])), ["train.py:9 collective-on-one-rank"]);
}

#[cfg(unix)]
#[test]
fn a_fix_keeps_permissions_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new();
    let path = sandbox.write("train.py", BROKEN);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("train.py", sandbox.folder().join("link.py")).unwrap();
    check(&sandbox, &["--fix", "link.py"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), FIXED);
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(sandbox.folder().join("link.py").is_symlink());
}

#[test]
fn a_file_that_cannot_be_fixed_is_left_whole_and_still_reported() {
    let sandbox = Sandbox::new();
    let locked = sandbox.write("locked.py", BROKEN);
    let mut permissions = fs::metadata(&locked).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&locked, permissions).unwrap();
    let damaged = [b"\xef\xbb\xbf# \xff\n", BROKEN.as_bytes()].concat();
    sandbox.write("damaged.py", &damaged);

    let outcome = check(&sandbox, &["--fix", "locked.py", "damaged.py"]);
    assert_eq!((findings(&outcome).len(), outcome.code), (4, Some(2)));
    assert!(outcome.stderr.contains("cannot fix locked.py: it is read-only"), "{}", outcome.stderr);
    assert!(outcome.stderr.contains("cannot fix damaged.py: it is not valid UTF-8"), "{}", outcome.stderr);
    assert_eq!(fs::read_to_string(locked).unwrap(), BROKEN);
    assert_eq!(fs::read(sandbox.folder().join("damaged.py")).unwrap(), damaged);
}

#[test]
fn checks_and_fixes_a_notebook_across_its_cells() {
    let notebook = |added: &str| {
        format!(
            r#"{{"cells": [
 {{"cell_type": "markdown", "metadata": {{"source": "a book"}}, "source": ["It's \"source\": text"]}},
 {{"cell_type": "code", "source": "!pip install torch\nimport torch\nsgd = torch.optim.SGD(weights)"}},
 {{"cell_type": "code", "source": ["%%bash\n", "for f in *; do echo $f; done"]}},
 {{"cell_type": "code", "outputs": [{{"text": 1.50}}], "source": [
   "%%time\n",
   "for x in loader:  # caf\u00e9\n",{added}
   "    model(x).backward()\n",
   "    sgd.step()"
 ]}}
]}}"#
        )
    };
    let sandbox = Sandbox::new();
    let path = sandbox.write("a.ipynb", notebook(""));
    assert_eq!(findings(&check(&sandbox, &["a.ipynb"])), ["a.ipynb:4:4 missing-zero-grad"]);
    check(&sandbox, &["--fix", "a.ipynb"]);
    assert_eq!(fs::read_to_string(path).unwrap(), notebook("\n   \"    sgd.zero_grad()\\n\","));
}

#[test]
fn names_what_it_could_not_check() {
    let sandbox = Sandbox::new();
    sandbox.write("typing.py", "import torch\n\ndef train(:\n    pass\n");
    sandbox.write("weights.py", b"\x80\x02\0\0");
    sandbox.write("cut.ipynb", "{\"cells\": [");
    sandbox.write("empty/notes.txt", "");
    for (arguments, code, complaint) in [
        (&["typing.py"][..], 0, "typing.py:3: cannot parse this, so the code around it was not checked"),
        (&["empty"], 0, "empty: no Python file or notebook here"),
        (&["absent.py"], 2, "cannot read absent.py"),
        (&["weights.py"], 2, "cannot read weights.py: it holds NUL bytes"),
        (&["cut.ipynb"], 2, "cannot read the notebook cut.ipynb"),
        (&["--fix", "-"], 2, "--fix cannot change standard input"),
        (&["--diff", "-"], 2, "--diff cannot change standard input"),
    ] {
        let outcome = check(&sandbox, arguments);
        assert_eq!(outcome.code, Some(code), "{arguments:?}");
        assert!(outcome.stderr.contains(complaint), "{}", outcome.stderr);
    }
}

#[test]
fn a_diff_shows_the_fixes_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("train.py", BROKEN);
    let outcome = sandbox.run(&["check", "--diff", "train.py"]);
    let changes: Vec<_> = outcome.stdout.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    let expected =
        "--- train.py|+++ train.py|+    optimizer.zero_grad()|-    total += loss|+    total += loss.detach()";
    assert_eq!((changes.join("|").as_str(), outcome.code), (expected, Some(0)));
    assert_eq!(check(&sandbox, &["--diff", "train.py"]).json()["diffs"][0]["diff"], outcome.stdout);
    assert_eq!(fs::read_to_string(path).unwrap(), BROKEN);
}

#[test]
fn ignored_files_and_copies_are_fixed_only_when_named() {
    let sandbox = Sandbox::new();
    let copies = ["wandb/run-1/files/code/train.py", "env/src/train.py", "outputs/train.py"];
    sandbox.write("env/pyvenv.cfg", "");
    sandbox.write(".gitignore", "outputs/\n");
    let paths = copies.map(|name| sandbox.write(name, BROKEN));
    check(&sandbox, &["--fix"]);
    assert_eq!(paths.each_ref().map(|path| fs::read_to_string(path).unwrap()), [BROKEN; 3]);
    check(&sandbox, &["--fix", copies[0], "env/src", copies[2]]);
    assert_eq!(paths.map(|path| fs::read_to_string(path).unwrap()), [FIXED; 3]);
}

#[test]
fn a_file_is_checked_with_its_project_and_only_named_files_are_fixed() {
    let engine = "def train(net, optimizer):\n    for x in loader:\n        optimizer.zero_grad()\n        \
                  net(x).backward()\n        optimizer.step()\n";
    let main = "import torch\nfrom lib.engine import train\nmodel = torch.nn.Linear(2, 2)\n\
                for epoch in range(9):\n    train(model, optimizer)\n    model.eval()\n";
    let sandbox = Sandbox::new();
    sandbox.write("pyproject.toml", "");
    sandbox.write("scripts/main.py", main);
    let path = sandbox.write("lib/engine.py", engine);

    let outcome = check(&sandbox, &["--fix", "scripts/main.py"]);
    assert_eq!(findings(&outcome), ["scripts/main.py:6 eval-mode-never-undone"]);
    let other_end = &outcome.json()["findings"][0]["related"][0];
    assert_eq!(
        (other_end["path"].as_str().unwrap().replace('\\', "/"), &other_end["line"]),
        ("lib/engine.py".into(), &json!(4))
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), engine);

    assert!(findings(&check(&sandbox, &["--fix"])).is_empty());
    assert_eq!(fs::read_to_string(&path).unwrap(), engine.replace("    for x", "    net.train()\n    for x"));
}

#[test]
fn a_doubtful_fix_is_not_applied() {
    let source = "import torch\np = z.softmax(1)\ntorch.nn.functional.cross_entropy(p, y)\nprint(p)\n";
    let sandbox = Sandbox::new();
    let path = sandbox.write("train.py", source);
    assert!(!sandbox.run(&["check"]).stdout.contains("`--fix` can"));
    assert_eq!(
        findings(&check(&sandbox, &["--fix", "train.py"])),
        ["train.py:3 softmax-before-cross-entropy"]
    );
    assert_eq!(fs::read_to_string(path).unwrap(), source);
}

#[test]
fn a_closed_pipe_does_not_change_the_exit_code() {
    let sandbox = Sandbox::new();
    sandbox.write("train.py", BROKEN);
    sandbox.write("torchmedic.toml", "severity.missing-zero-grad = 'error'");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = sandbox.command(&["check"]).stdout(writer).stderr(Stdio::null()).status().unwrap();
    assert_eq!(status.code(), Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn a_fix_keeps_the_access_control_list() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};
    const NAME: &str = "system.posix_acl_access";
    // The format's version, then for the owner, user 4321, the group, the mask and others: tag, rights, id.
    let mut list = 2_u32.to_le_bytes().to_vec();
    for (tag, rights, id) in
        [(1_u16, 6_u16, u32::MAX), (2, 6, 4321), (4, 0, u32::MAX), (16, 6, u32::MAX), (32, 0, u32::MAX)]
    {
        list.extend(tag.to_le_bytes().into_iter().chain(rights.to_le_bytes()).chain(id.to_le_bytes()));
    }
    let sandbox = Sandbox::new();
    let path = sandbox.write("train.py", BROKEN);
    setxattr(&path, NAME, &list, XattrFlags::empty()).expect("the temporary folder supports access lists");
    check(&sandbox, &["--fix", "train.py"]);
    let mut kept = [0; 256];
    let length = getxattr(&path, NAME, &mut kept[..]).unwrap();
    assert_eq!((fs::read_to_string(path).unwrap().as_str(), &kept[..length]), (FIXED, &list[..]));
}
