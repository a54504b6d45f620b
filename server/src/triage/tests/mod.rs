//! Logs in, failures out. A new shape of log is a few lines in one of these files.

mod causes;
mod collectives;
mod endings;
mod forms;
mod jobs;
mod limits;
mod losses;
mod quiet;
mod reports;
mod runs;
mod styles;

use std::sync::{Arc, LazyLock};

use super::Failure;
use crate::cards::{Deck, Severity};
use crate::log::{Log, Reader};

static DECK: LazyLock<Arc<Deck>> = LazyLock::new(|| Arc::new(Deck::new(Vec::new())));

const SAMPLE: &str = include_str!("../../../../corpus/samples/ddp-failure.log");

const SHAPE_ERROR: &str = r#"Traceback (most recent call last):
  File "/srv/job/train.py", line 40, in <module>
    logits = model(batch)
             ^^^^^^^^^^^^
  File "/srv/job/models/head.py", line 12, in forward
    return self.out(x)
  File "/srv/job/.venv/lib/python3.12/site-packages/torch/nn/modules/linear.py", line 125, in forward
    return F.linear(input, self.weight, self.bias)
RuntimeError: mat1 and mat2 shapes cannot be multiplied (16x2304 and 1600x120)
"#;

const PEER_RESET: &str = r#"Traceback (most recent call last):
  File "/srv/job/train.py", line 44, in <module>
    dist.all_reduce(total)
RuntimeError: [../third_party/gloo/gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:4021
"#;

/// The user's script fails on `code`.
fn raised_at(code: &str, message: &str) -> String {
    format!(
        "Traceback (most recent call last):\n  File \"/srv/job/main.py\", line 61, in <module>\n    {code}\n{message}\n"
    )
}

fn read(chunks: &[&[u8]]) -> Log {
    let mut reader = Reader::new(DECK.clone());
    chunks.iter().for_each(|chunk| reader.feed(chunk));
    reader.finish()
}

fn failures(log: impl AsRef<[u8]>) -> Vec<Failure> {
    super::failures(&[("", &read(&[log.as_ref()]))], &DECK)
}

/// `line severity card [file:line] [ranks]`, with the message in place of a missing card.
fn summary(failure: &Failure) -> String {
    let severity =
        if failure.earlier { "earlier".to_owned() } else { format!("{:?}", failure.severity).to_lowercase() };
    let what = failure.matched.as_ref().map_or(&failure.message, |matched| &matched.card.id);
    let source = failure.source.iter().map(|source| {
        format!(" {}:{}", source.frame.path.rsplit(['/', '\\']).next().unwrap(), source.frame.line)
    });
    let ranks = (!failure.ranks.is_empty()).then(|| format!(" {:?}", failure.ranks));
    format!("{} {severity} {what}{}", failure.span.start.line.0, source.chain(ranks).collect::<String>())
}

/// Every case is read both whole and line by line.
#[track_caller]
fn check(log: &str, expected: &[&str]) {
    assert_eq!(failures(log).iter().map(summary).collect::<Vec<_>>(), expected);
    let lines: Vec<&[u8]> = log.split_inclusive('\n').map(str::as_bytes).collect();
    assert_eq!(read(&lines), read(&[log.as_bytes()]));
}

fn prefixed(prefix: &str, log: &str) -> String {
    log.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

fn steps(count: usize) -> String {
    (0..count).map(|step| format!("step {step} loss 0.{step}\n")).collect()
}
