use proptest::prelude::*;

use super::super::outline;

/// Even numbers have their keys in Discourse's order, and odd ones sorted.
fn topic(number: usize) -> String {
    let posts = r#""post_stream": {"posts": [{"post_number": 1, "cooked": "<p>{\"a\": [}\\</p>"}]}"#;
    let fields = format!(r#""details": {{"a": "}}"}}, "id": {number}"#);
    let (first, second) = if number.is_multiple_of(2) { (posts, &*fields) } else { (&*fields, posts) };
    format!(r#"{{{first}, {second}, "suggested_topics": [{{"id": 999, "title": "Other"}}], "title": "T"}}"#)
}

/// A line of the torchlight data set. Odd numbers have their keys sorted.
fn record(number: usize) -> String {
    let posts = r#""posts": [{"post_number": 1, "content": "{\"thread_id\": [}\\"}], "resolution": {"status": "unresolved"}"#;
    let id = format!(r#""thread_id": {number}"#);
    let (first, second) = if number.is_multiple_of(2) { (&*id, posts) } else { (posts, &*id) };
    format!(r#"{{{first}, {second}, "title": "T"}}"#)
}

/// In `text`, `$1` stands for topic 1. A problem is expected by how its message starts.
#[track_caller]
fn check(text: &str, expect: &[&str]) {
    let text =
        (1..=3).fold(text.to_owned(), |text, number| text.replace(&format!("${number}"), &topic(number)));
    let found = outline(text.as_bytes());
    let is_expected = found.len() == expect.len() && found.iter().zip(expect).all(|(a, b)| a.starts_with(b));
    assert!(is_expected, "{found:#?}");
}

#[test]
fn an_array_lines_or_one_topic() {
    check("[\n$1,\n$2\n]\n", &["1 T", "2 T"]);
    check("$1\r\n\r\n$2", &["1 T", "2 T"]);
    check("$1", &["1 T"]);
    check("[]", &[]);
    check(r#"{"topics": [$1, $2"#, &["line 1: a broken topic, or an object around", "1 T", "2 T"]);
}

#[test]
fn a_cut_off_file_says_where() {
    check(
        "[$1,\n$2,\n{\"post_stream\": {\"po",
        &["1 T", "2 T", "line 3: a topic in which the file is cut off"],
    );
    check("[$1,\n$2,", &["1 T", "2 T", "line 2: the rest of the array"]);
}

#[test]
fn reading_goes_on_after_damage() {
    check("$1\n{\"id\": 5, \"title\": \"Cut\n$2\n$3", &["1 T", "line 2: a broken topic", "2 T", "3 T"]);
    check("[$1,\n{\"id\":\n tru},\n$3]", &["1 T", "line 2: a broken topic: expected ident on line 3", "3 T"]);
    check("[$1, null, $2]", &["1 T", "line 1: text that is not a topic", "2 T"]);
    check(r#"{"errors": ["Not found"]} {"id": 4, "title": "T"}"#, &["line 1: an object that is not", "4 T"]);
}

#[test]
fn what_python_writes_is_read() {
    check(r#"{"id": 4.0, "like_count": NaN, "title": "NaN \ud83d\ude00 \ud83d"}"#, &["4 NaN 😀 \u{fffd}"]);
}

#[test]
fn private_and_unlisted_topics_are_left_out() {
    check(r#"{"id": 4, "title": "T", "archetype": "private_message"}"#, &["not public"]);
    check(r#"{"id": 4, "title": "T", "visible": false}"#, &["not public"]);
}

#[test]
fn deep_nesting_costs_one_topic_at_most() {
    let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    check(&format!(r#"{{"id": 4, "title": "T", "tags": {deep}}} $1"#), &["4 T", "1 T"]);
    check(
        &format!(r#"{{"id": 4, "title": {deep}}} $1"#),
        &["line 1: a broken topic: recursion limit", "1 T"],
    );
    check(
        &format!("{} $1", r#"{"a":"#.repeat(200_000)),
        &["line 1: a topic in which the file is cut", "1 T"],
    );
}

#[test]
fn limits_are_announced() {
    let with_post =
        |size| format!(r#"{{"id": 4, "post_stream": {{"posts": [{{"cooked": "{}"}}]}}}}"#, "a".repeat(size));
    check(&with_post(200_001), &["line 1: overlong", "4 Thread 4"]);
    check(&format!("{} $1", with_post(32_000_000)), &["line 1: a topic over the limit of 32 MB", "1 T"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damage_to_one_topic_costs_no_other(
        victim in 2..4_usize,
        write in prop::sample::select(vec![topic as fn(usize) -> String, record]),
        at: prop::sample::Index,
        removed in prop_oneof![0..3_usize, 0..200_usize],
        inserted in prop::collection::vec(prop::sample::select(&b"{}[]\",:\\\n\0\xffa"[..]), 0..4),
        separator in prop::sample::select(&[",", "\n"][..]),
    ) {
        let mut topics: Vec<Vec<u8>> = (1..=5).map(|number| write(number).into_bytes()).collect();
        let damaged = &mut topics[victim - 1];
        let at = at.index(damaged.len());
        damaged.splice(at..damaged.len().min(at + removed), inserted);
        let found = outline(&topics.join(separator.as_bytes()));
        for number in (1..=5).filter(|&number| number != victim) {
            prop_assert!(found.contains(&format!("{number} T")), "{found:#?}");
        }
        prop_assert!(found.len() >= 5 || topics[victim - 1].iter().all(|byte| b"[],\n".contains(byte)), "{found:#?}");
    }

    #[test]
    fn any_bytes_are_read_without_a_panic(
        opening in prop::sample::select(vec![&b"[{"[..], b"id,title\n", b"\x1f\x8b\x08", b"\xff\xfe", b""]),
        bytes: Vec<u8>,
    ) {
        let found = outline(&[opening, &bytes].concat());
        prop_assert!(found.len() <= bytes.len() + 2);
    }
}
