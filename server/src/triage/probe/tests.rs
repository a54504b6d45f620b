use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::base::facts::Origin;
use crate::cards::{self, Deck, Severity};
use crate::log::{Log, Reader};
use crate::triage::{self, Failure};

static DECK: LazyLock<Arc<Deck>> = LazyLock::new(|| Arc::new(Deck::new(Vec::new())));

const TRACEBACK: &str = r#"Traceback (most recent call last):
  File "/job/train.py", line 40, in <module>
    logits = model(batch)
  File "/job/model.py", line 12, in forward
    return self.out(x)
RuntimeError: mat1 and mat2 shapes cannot be multiplied (16x2304 and 1600x120)
"#;

const NOTES: &str = "
torchmedic inspect: RuntimeError raised at /job/model.py:12
torchmedic inspect: module head.out is Linear(in_features=1600, out_features=120, bias=True)
torchmedic inspect: input input is float32[16, 2304] on cuda:0
torchmedic inspect: tensor batch[\"labels\"] is int64[16] on cpu, from -1 to 9
torchmedic inspect: memory on cuda:0 holds 1.50 GiB of weights, 0 bytes of gradients, 3.00 GiB of optimizer state
";

const HANG: &str = "[rank0]: /job/train.py:57: TorchmedicWarning: no progress for 300 s in all_reduce
[rank2]: /job/train.py:57: TorchmedicWarning: no progress for 300 s in all_reduce
[rank1]: /job/data.py:9: TorchmedicWarning: no progress for 300 s
";

fn read(chunks: &[&[u8]]) -> Log {
    let mut reader = Reader::new(DECK.clone());
    chunks.iter().for_each(|chunk| reader.feed(chunk));
    reader.finish()
}

fn failures(files: &[(&str, &str)]) -> Vec<Failure> {
    let logs: Vec<Log> = files.iter().map(|(_, text)| read(&[text.as_bytes()])).collect();
    let named: Vec<(&str, &Log)> = files.iter().map(|(path, _)| *path).zip(&logs).collect();
    triage::failures(&named, &DECK)
}

#[track_caller]
fn only_failure(log: &str) -> Failure {
    let mut failures = failures(&[("", log)]);
    assert_eq!(failures.len(), 1, "{failures:#?}");
    failures.remove(0)
}

fn fact(failure: &Failure, name: &str) -> Value {
    failure.facts.get(Origin::Probe, name).cloned().unwrap_or_default()
}

fn prefixed(prefix: &str, log: &str) -> String {
    log.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

fn advice(failure: &Failure) -> String {
    let matched = failure.matched.as_ref().unwrap();
    cards::fill(&matched.card, &matched.values, &failure.facts).unwrap()
}

#[test]
fn notes_become_facts_whether_they_follow_or_precede_the_traceback() {
    let far_apart = format!("{NOTES}{}{TRACEBACK}", "loading a rather large batch of samples\n".repeat(300));
    let with_crlf = prefixed("2026-03-01T10:00:00Z ", &format!("{TRACEBACK}{NOTES}")).replace('\n', "\r\n");
    for log in [format!("{TRACEBACK}{NOTES}"), far_apart, with_crlf] {
        let failure = only_failure(&log);
        assert_eq!(failure.severity, Severity::Error);
        assert_eq!(fact(&failure, "module"), "head.out");
        assert_eq!(fact(&failure, "inputs")[0]["shape"], "[16, 2304]");
        assert_eq!(fact(&failure, "range")["lowest"], "-1");
        assert_eq!(fact(&failure, "memory")["optimizer"], "3.00 GiB");
    }
}

#[test]
fn notes_of_another_line_or_rank_or_run_are_not_the_failures() {
    let other_line = format!("{TRACEBACK}{}", NOTES.replace("model.py:12", "model.py:30"));
    let other_rank = prefixed("[rank0]: ", TRACEBACK) + &prefixed("[rank1]: ", NOTES);
    let other_run = format!("$ python train.py\n{TRACEBACK}{NOTES}\n\n$ python train.py\n{TRACEBACK}");
    for log in [other_line, other_rank, other_run] {
        assert_eq!(fact(failures(&[("", &log)]).last().unwrap(), "module"), Value::Null, "{log}");
    }
}

#[test]
fn ranks_are_grouped_with_the_odd_one_first_in_one_log_or_in_several() {
    let names = ["job/rank0.log", "job/rank2.log", "job/rank1.log"];
    let files: Vec<(&str, &str)> = names.into_iter().zip(HANG.lines()).collect();
    for failures in [failures(&[("", HANG)]), failures(&files)] {
        let [failure] = &failures[..] else { panic!("{failures:#?}") };
        assert!(
            advice(failure).contains("- Rank 1: `data.py:9`\n- Ranks 0, 2: `train.py:57`, in `all_reduce`")
        );
        assert_eq!(failure.source.as_ref().unwrap().frame.path, "/job/data.py");
    }
}

#[test]
fn a_rank_that_does_not_wait_is_the_odd_one_even_of_two() {
    let log = "[rank0]: a.py:5: TorchmedicWarning: no progress for 300 s in barrier
[rank1]: torchmedic inspect: still running at a.py:8, called from lightning.loops:77";
    let odd = &fact(&only_failure(log), "groups")[0];
    assert_eq!((&odd["ranks"], &odd["caller"]), (&json!([1]), &json!("lightning.loops:77")));
}

#[test]
fn a_hang_is_over_once_every_rank_has_resumed() {
    let resumed = |rank| format!("[rank{rank}]: torchmedic inspect: progress resumed\n");
    let over = format!("{HANG}{}{}{}", resumed(0), resumed(1), resumed(2));
    assert_eq!(only_failure(&over).severity, Severity::Hint);
    assert_eq!(only_failure(&format!("{HANG}{}", resumed(1))).severity, Severity::Warning);
    assert_eq!(only_failure(&format!("{over}{HANG}")).severity, Severity::Warning);
}

#[test]
fn the_first_nan_and_the_printed_ones_are_one_finding() {
    let steps = |loss: &str, from: u32| -> String {
        (from..from + 30).map(|step| format!("step {step} loss {loss}\n")).collect()
    };
    let warning = "train.py:9: TorchmedicWarning: the loss is first NaN at step 31\n";
    let failure = only_failure(&format!("{}{warning}{}", steps("0.5", 1), steps("nan", 31)));
    assert_eq!(failure.matched.unwrap().card.id, "first-nan");
    assert_eq!(failure.related.len(), 1);
}

#[test]
fn the_newest_notes_are_kept() {
    let log = format!("{}{TRACEBACK}{NOTES}", "torchmedic inspect: progress resumed\n".repeat(5000));
    assert_eq!(read(&[log.as_bytes()]).probe_notes.iter().count(), 4096);
    assert_eq!(fact(&only_failure(&log), "module"), "head.out");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_notes_hide_no_failure_and_read_alike_in_any_pieces(
        edits in proptest::collection::vec((any::<proptest::sample::Index>(), 0..12_usize, "[]\\[:, 0-9é\n-]{0,12}"), 0..6),
        piece in 1..200_usize,
    ) {
        let mut notes: Vec<char> = format!("{NOTES}{HANG}").chars().collect();
        for (place, length, insertion) in edits {
            let start = place.index(notes.len());
            notes.splice(start..notes.len().min(start + length), insertion.chars());
        }
        let log = format!("{}\n{TRACEBACK}", String::from_iter(notes));
        let pieces: Vec<&[u8]> = log.as_bytes().chunks(piece).collect();
        prop_assert_eq!(read(&pieces), read(&[log.as_bytes()]));
        let failures = failures(&[("", &log)]);
        prop_assert!(failures.iter().any(|failure| failure.severity == Severity::Error));
        for failure in failures.iter().filter(|failure| failure.matched.is_some()) {
            advice(failure);
        }
    }
}
