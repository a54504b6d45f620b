//! A team's cards that select on facts and write with them, and cards that mean harm.

use serde_json::Value;

use crate::support::{Sandbox, finish};

const SHAPE_ERROR: &str = r#"Traceback (most recent call last):
  File "/srv/job/head.py", line 12, in forward
    return self.out(x)
RuntimeError: mat1 and mat2 shapes cannot be multiplied (16x2304 and 1600x120)
"#;

fn with_card(card: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("torchmedic.toml", "card_folders = ['cards']\n");
    sandbox.write("cards/ours.md", card);
    sandbox
}

/// The first finding, and what was said on standard error.
fn scan(sandbox: &Sandbox, log: &str) -> (Value, String) {
    let outcome = finish(sandbox.command(&["scan", "--format", "json"]), log.as_bytes());
    (outcome.json()["findings"][0].take(), outcome.stderr)
}

fn advice(finding: &Value) -> &str {
    finding["advice"].as_str().unwrap()
}

#[test]
fn a_signature_selects_on_the_frames_and_the_log() {
    let sandbox = with_card(
        r#"+++
title = "Our head"
signatures = [{ pattern = 'mat1 and mat2 shapes', when = 'frames.file == "head.py" and log.batch_size > 8' }]
+++
{% if frames.line %}See `{{ frames.line }}`, with batches of {{ log.batch_size }}.{% endif %}
"#,
    );
    let (finding, _) = scan(&sandbox, &format!("batch_size=16\n{SHAPE_ERROR}"));
    assert_eq!(finding["card"], "ours");
    assert!(advice(&finding).contains("See `return self.out(x)`, with batches of 16."));
    for other in [format!("batch_size=4\n{SHAPE_ERROR}"), SHAPE_ERROR.to_owned()] {
        assert_eq!(scan(&sandbox, &other).0["card"], "matmul-shape-mismatch");
    }
}

#[test]
fn a_refinement_changes_the_advice_and_keeps_the_id() {
    let sandbox = with_card(
        "+++\ntitle = 'Our width'\nrefines = ['matmul-shape-mismatch']\nwhen = 'expected == 1600'\n+++\n\
         Pass `--width {{ got | default(0) }}`.\n",
    );
    let (finding, _) = scan(&sandbox, SHAPE_ERROR);
    assert_eq!(finding["card"], "matmul-shape-mismatch");
    assert_eq!(finding["title"], "Our width");
    assert!(advice(&finding).contains("Pass `--width 2304`."));
    assert!(!advice(&scan(&sandbox, &SHAPE_ERROR.replace("1600", "1601")).0).contains("--width"));
}

#[test]
fn check_tests_a_card_that_facts_alone_select() {
    let card = r#"+++
title = "Old torch"
when = 'environment.packages.torch is older_than "2.10"'
examples = [{ facts = { environment = { packages = { torch = "2.9.1+cu126" } } } }]
near_misses = [{ facts = { environment = { packages = { torch = "2.10.0.dev1" } } } }, { facts = {} }]
+++
Upgrade.
"#;
    let check = |card: &str| with_card(card).run(&["cards", "--check", "cards"]);
    assert_eq!(check(card).code, Some(0));
    for (from, to, complaint) in [
        ("\"2.9.1", "\"2.11.1", "selects []"),
        ("\"2.10.0.dev1", "\"2.1", "selects this card"),
        ("is older_than", "is olderthan", "is broken: unknown test"),
        ("is older_than", "is is (", "is broken: syntax error"),
        ("{ environment =", "{ enviroment =", "ours.md:4: unknown variant `enviroment`"),
    ] {
        let outcome = check(&card.replacen(from, to, 1));
        assert!(outcome.stdout.contains(complaint), "{to}: {}", outcome.stdout);
    }
}

#[test]
fn a_template_or_condition_that_would_not_end_is_stopped() {
    let loops = "{% for a in range(9999) %}".repeat(3) + &"{% endfor %}".repeat(3);
    for body in [
        &loops,
        "{{ 'x' * 99999999 }}",
        "{{ ([1] * 99999999) | numbers | product }}{{ ([1] * 99999999) | list }}",
        "{% macro f(n) %}{{ f(n) }}{{ f(n) }}{% endmacro %}{{ f(1) }}",
        "{% set s = namespace(t='xx') %}{% for a in range(99) %}{% set s.t = s.t ~ s.t %}{% endfor %}",
        "{{ 'x ' * 99999 }}",
    ] {
        let sandbox =
            with_card(&format!("+++\ntitle = 'T'\nsignatures = ['mat1 and mat2 shapes']\n+++\n{body}\n"));
        let (finding, complaints) = scan(&sandbox, SHAPE_ERROR);
        assert_eq!(finding["card"], "matmul-shape-mismatch", "{body}");
        assert!(complaints.contains("ours.md:5: "), "{complaints}");
    }
    let condition = "(range(99999) | list * 999) | sort | length";
    let sandbox = with_card(&format!(
        "+++\ntitle = 'T'\nsignatures = ['mat1 and mat2']\nwhen = '{condition}'\n+++\nA\n"
    ));
    assert_eq!(scan(&sandbox, SHAPE_ERROR).0["card"], "matmul-shape-mismatch");
}

#[test]
fn a_cards_markup_cannot_act() {
    let sandbox = with_card(
        "+++\ntitle = \"T\\u001b[2J\"\nsignatures = ['mat1 and mat2 shapes']\n+++\n\
         ![p](https://a.test/p.png) <img src=x> [run](command:quit) \x1b[2J [wiki](https://a.test/w)\n",
    );
    let (finding, _) = scan(&sandbox, SHAPE_ERROR);
    let expected =
        r"!\[p\](https\://a.test/p.png) \<img src=x> \[run\](command:quit) [2J [wiki](https://a.test/w)";
    assert!(advice(&finding).contains(expected), "{finding}");
    assert!(!finding.to_string().contains("\\u001b"));
}

/// Every key, filter and setting of release 0.1.0, with captures named as variables that came later.
#[test]
fn a_card_and_settings_from_the_first_release_work() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "torchmedic.toml",
        "card_folders = ['cards']\nchecks = true\nmute = ['cuda-amp-deprecated']\n[severity]\nshard = 'warning'\n",
    );
    sandbox.write(
        "cards/shard.md",
        r#"+++
title = "Shard index is beyond the data set"
severity = "error"
role = "cause"
priority = 1
asynchronous = false
explains = ["torchrun-child-failed"]
signatures = [
  'ShardError: shard (?<shard>\d+) of (?<count>\d+) does not exist',
  { pattern = 'shard is gone', traceback = 'in load', unless = 'retrying', generic = true },
]
extract = ['in (?<source>\w+), see (?<log>\S+), (?<frames>\d+) frames, (?<version>\w+)']
examples = ['ShardError: shard 8 of 8 does not exist']
near_misses = ['Reading shard 7 of 8']
solved_threads = [85014]
other_threads = [67288]
docs = "https://a.test/shards"
+++
{% if shard is defined %}
The last of {{ count }} is {{ count - 1 }}.
{% endif %}
{% if source is defined %}
From {{ source }}, {{ log }}, {{ frames + 1 }}, {{ version }}.
{% else %}
No source.
{% endif %}
{{ "1.5 KiB" | bytes | size }} {{ "[8, 3]" | numbers | product }} {{ 900 | root }} {{ -9 | signal }} {{ 11040 | cuda_version }}

**Fix:** see [our wiki](https://a.test/wiki).
"#,
    );
    assert_eq!(sandbox.run(&["cards", "--check", "cards"]).code, Some(0));
    let (finding, complaints) =
        scan(&sandbox, "ShardError: shard 8 of 8 does not exist in s3, see a.log, 4 frames, v2");
    assert_eq!(complaints, "");
    assert_eq!((&finding["card"], &finding["severity"]), (&"shard".into(), &"warning".into()));
    let expected = "The last of 8 is 7.\nFrom s3, a.log, 5, v2.\n1.50 KiB 24 30 SIGKILL 11.4\n\n**Fix:** see [our wiki](https://a.test/wiki).";
    assert!(advice(&finding).contains(expected), "{finding}");
    assert!(advice(&scan(&sandbox, "ShardError: shard 8 of 8 does not exist").0).contains("No source."));
}
