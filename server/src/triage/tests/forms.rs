//! However a log was prefixed, wrapped, encoded or cut into chunks, it gives the same failures.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::styles::{IPYTHON, PYTEST, RICH};
use super::*;

const LONG_MESSAGE: &str = "RuntimeError: Given groups=1, weight of size [64, 3, 7, 7], expected input[16, 224, 224, 3] to have 3 channels, but got 224 channels instead\n";
const BARE_MESSAGE: &str = "Trying to backward through the graph a second time (or directly access saved tensors after they have already been freed).\n";
const ODD_NAME: &str = "torch._dynamo.exc.Unsupported: Data-dependent branching\n";
const LOGS: [&str; 8] = [ODD_NAME, SHAPE_ERROR, SAMPLE, IPYTHON, RICH, PYTEST, LONG_MESSAGE, BARE_MESSAGE];

fn essence(log: impl AsRef<[u8]>) -> Vec<String> {
    let describe = |failure: &Failure| {
        let card = failure.matched.as_ref().map(|matched| (&matched.card.id, &matched.values));
        let source = failure.source.as_ref().map(|source| (&source.frame.path, source.frame.line));
        format!("{:?} {card:?} {source:?} {}", failure.severity, failure.message)
    };
    failures(log).iter().map(describe).collect()
}

fn lines_of(log: impl AsRef<[u8]>) -> Vec<u64> {
    failures(log).iter().map(|failure| failure.span.start.line.0).collect()
}

/// For a form that keeps each line on a line of its own.
#[track_caller]
fn check_form(form: impl Fn(&str) -> Vec<u8>) {
    for log in LOGS {
        assert!(!essence(log).is_empty());
        assert_eq!(essence(form(log)), essence(log));
        assert_eq!(lines_of(form(log)), lines_of(log));
    }
}

fn each_line(log: &str, form: impl Fn(usize, &str) -> String) -> Vec<u8> {
    log.lines().enumerate().flat_map(|(index, line)| (form(index, line) + "\n").into_bytes()).collect()
}

fn utf16(log: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", log.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
}

#[test]
fn prefixes() {
    let prefixes: [fn(usize) -> String; 9] = [
        |_| " 3: ".to_owned(),
        |_| "[1,3]<stderr>:".to_owned(),
        |_| "trainer-1  | ".to_owned(),
        |_| "\x1b[36m(Worker pid=4242, ip=10.0.0.3)\x1b[0m ".to_owned(),
        |line| format!("2026-03-04T10:11:{:02}.{line}Z ", line % 60),
        |line| format!("Mar  4 10:11:{:02} box python[812]: ", line % 60),
        |line| format!("2026-03-04 10:11:12,{line:03} - launcher - INFO - "),
        |line| format!("(EngineCore_0 pid=77) ERROR 03-04 10:11:{:02} [core.py:588] ", line % 60),
        |line| format!("[pod/train-x7k2p/main] 2026-03-04T10:11:12.{line}Z [default0]:"),
    ];
    for prefix in prefixes {
        check_form(|log| each_line(log, |index, line| prefix(index) + line));
    }
}

#[test]
fn a_prefix_of_any_form_is_learned_from_the_traceback() {
    for log in [SHAPE_ERROR, SAMPLE, IPYTHON, RICH] {
        assert_eq!(
            essence(each_line(log, |index, line| format!("<<box/a>> #{index} ~ {line}"))),
            essence(log)
        );
    }
}

#[test]
fn colour() {
    check_form(|log| {
        each_line(log, |_, line| format!("\x1b[1;31m{}\x1b[0m", line.replace(':', "\x1b[39m:")))
    });
}

#[test]
fn line_endings_and_encodings() {
    check_form(|log| log.replace('\n', "\r\n").into_bytes());
    check_form(|log| log.replace('\n', "\r\r\n").into_bytes());
    check_form(|log| log.trim_end().into());
    check_form(|log| format!("\u{feff}{log}").into_bytes());
    check_form(|log| utf16(log, u16::to_le_bytes));
    check_form(|log| utf16(log, u16::to_be_bytes));
    assert_eq!(essence(&utf16(SAMPLE, u16::to_le_bytes)[2..]), essence(SAMPLE), "with no byte-order mark");
    check_form(|log| [log.as_bytes(), b"caf\xe9 \xff\xfe\n"].concat());
}

#[test]
fn progress_bars() {
    let bar = "Epoch 1:  50%|█████     | 5/10 [00:01<00:02,  2.9it/s, loss=0.3]";
    check_form(|log| format!("\r{bar}\r{bar}{log}").into_bytes());
    assert_eq!(
        essence(format!("{}  0%|    | 0/9 [00:00<?, ?it/s]", SHAPE_ERROR.trim_end())),
        essence(SHAPE_ERROR)
    );
}

#[test]
fn json_lines() {
    let time = "2026-03-04T10:11:12.000000001Z";
    check_form(|log| {
        each_line(log, |_, line| {
            json!({"log": format!("{line}\n"), "stream": "stderr", "time": time}).to_string()
        })
    });
    let record = json!({"level": "ERROR", "msg": "request failed", "exc_info": SHAPE_ERROR});
    check(&format!("{{\"msg\": \"ready\"}}\n{record}\n"), &["2 error matmul-shape-mismatch head.py:12"]);
    check(&json!({"log": format!("{record}\n")}).to_string(), &["1 error matmul-shape-mismatch head.py:12"]);
}

#[test]
fn hard_wraps() {
    let wrapped = |log: &str, width| -> String {
        let rows = log.lines().flat_map(|line| {
            let characters: Vec<char> = line.chars().collect();
            let rows: Vec<String> = characters.chunks(width).map(String::from_iter).collect();
            if rows.is_empty() { vec![String::new()] } else { rows }
        });
        rows.map(|row| row + "\n").collect()
    };
    for (log, width) in
        [SHAPE_ERROR, SAMPLE].into_iter().flat_map(|log| (40..130).map(move |width| (log, width)))
    {
        assert_eq!(essence(wrapped(log, width)), essence(log), "at {width} columns");
    }
    for width in [80, 93, 117] {
        assert_eq!(essence(wrapped(LONG_MESSAGE, width)), essence(LONG_MESSAGE));
    }
    assert_eq!(essence(wrapped(&json!({"message": SHAPE_ERROR}).to_string(), 91)), essence(SHAPE_ERROR));
}

#[test]
fn word_wraps_and_lines_that_only_look_wrapped() {
    assert_eq!(essence(SHAPE_ERROR.replace("shapes cannot", "shapes \ncannot")), essence(SHAPE_ERROR));
    let message = format!("{:x<80}", "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB ");
    assert_eq!(failures(format!("{message}\nwandb: syncing\n"))[0].message, message);
}

#[test]
fn a_wrap_whose_space_was_trimmed() {
    let log = "RuntimeError: CUDA out of memory. Tried\nto allocate 2.00 GiB (GPU 0; 16.00 GiB t\notal capacity; 15.00 GiB already allocat\ned; 0 bytes free)";
    assert_eq!(failures(log)[0].message, log.replacen('\n', " ", 1).replace('\n', ""));
}

#[test]
fn a_traceback_on_one_line() {
    assert_eq!(essence(format!("level=error msg={SHAPE_ERROR:?}")), essence(SHAPE_ERROR));
    assert_eq!(essence(SHAPE_ERROR.replace('\n', " ")), essence(SHAPE_ERROR));
}

#[test]
fn positions_are_in_the_original_text() {
    let log = "ok\r\n 10%\r😀 \x1b[31mIndexError\x1b[0m: Target 7 is out of bounds.\r\n";
    let span = failures(log)[0].span;
    assert_eq!((span.start.line.0, span.start.bare_returns, span.start.column.0), (2, 1, 8));
    let marked = &log[span.start.offset.0 as usize..span.end.offset.0 as usize];
    assert_eq!(marked, "IndexError\x1b[0m: Target 7 is out of bounds.");
}

fn read_searched(chunks: &[&[u8]]) -> Log {
    let mut reader = Reader::new(DECK.clone());
    let search = reader.searcher();
    for chunk in chunks {
        reader.feed_chunk(search(chunk.to_vec()));
    }
    reader.finish()
}

#[test]
fn a_phrase_is_found_wherever_searched_chunks_are_cut() {
    let log = "step 1\nstep 2\nmat1 and mat2 shapes cannot be multiplied (16x2304 and 1600x120)\nstep 3\n";
    for log in [log.as_bytes(), &utf16(log, u16::to_le_bytes)] {
        assert_eq!(failures(log).len(), 1);
        for size in 1..log.len() {
            assert_eq!(read_searched(&log.chunks(size).collect::<Vec<_>>()), read(&[log]));
        }
    }
}

fn any_log() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        4 => proptest::sample::select(&LOGS[..]).prop_map(|log| log.as_bytes().to_vec()),
        2 => (0..4000_usize).prop_map(|count| steps(count).into_bytes()),
        1 => (0..6000_usize).prop_map(|count| "\r 5%|█ | 1/20 [00:01<00:02]".repeat(count / 20).into_bytes()),
        1 => proptest::collection::vec(any::<u8>(), 0..60),
    ];
    (proptest::collection::vec(piece, 1..7), 0..3).prop_map(|(pieces, form)| {
        let log = pieces.concat();
        match form {
            0 => utf16(&String::from_utf8_lossy(&log), u16::to_le_bytes),
            _ => log,
        }
    })
}

/// Real lines cut at any character and glued together, which is what reaches the parser's corners.
fn scrambled_log() -> impl Strategy<Value = String> {
    let lines: Vec<&str> = LOGS.iter().flat_map(|log| log.lines()).collect();
    let glue = proptest::sample::select(
        &["\n", "\n", "\n", "", "\r", "é", "[rank1]: ", "\x1b[", "│", "\u{2003}"][..],
    );
    let piece = (proptest::sample::select(lines), 0..40_usize, 0..200_usize, glue).prop_map(
        |(line, skip, take, glue)| {
            line.chars().skip(skip.saturating_sub(20)).take(take).collect::<String>() + glue
        },
    );
    proptest::collection::vec(piece, 1..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn chunking_changes_nothing(log in any_log(), sizes in proptest::collection::vec(prop_oneof![1..9_usize, 1..9000_usize], 1..12)) {
        let mut rest = &log[..];
        let mut sizes = sizes.iter().cycle();
        let chunks: Vec<&[u8]> = std::iter::from_fn(|| rest.split_off(..*sizes.next()?.min(&rest.len())).filter(|chunk| !chunk.is_empty())).collect();
        prop_assert_eq!(read(&chunks), read(&[&log]));
        prop_assert_eq!(read_searched(&chunks), read(&[&log]));
    }

    #[test]
    fn a_checkpoint_resumes_as_if_nothing_happened(log in any_log(), cut in any::<proptest::sample::Index>()) {
        let (before, after) = log.split_at(cut.index(log.len() + 1));
        let mut reader = Reader::new(DECK.clone());
        reader.feed(before);
        let mut checkpoint = reader.clone();
        reader.feed(SHAPE_ERROR.as_bytes());
        checkpoint.feed(after);
        prop_assert_eq!(checkpoint.finish(), read(&[&log]));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn scrambled_text_gives_spans_inside_it(log in scrambled_log()) {
        for failure in failures(&log) {
            let (start, end) = (failure.span.start.offset.0 as usize, failure.span.end.offset.0 as usize);
            prop_assert!(log.get(start..end).is_some());
            prop_assert_eq!(failure.span.start.line.0 as usize, log[..start].matches('\n').count() + 1);
        }
    }
}
