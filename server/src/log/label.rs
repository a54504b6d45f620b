//! What a line's prefix says: where it ends if no traceback shows that, its time, level and rank.

use std::borrow::Cow;

use crate::base::pattern::pattern;

/// The length of the timestamps, levels and tags that `line` starts with.
pub(super) fn length(line: &str) -> usize {
    let label = pattern!(concat!(
        r"^(?:\s*(?:",
        r"\[[^\[\]]+(?:\[\d+\])?\]:?|\([^()]*(?:pid[= ]\d+|raylet)[^()]*\)|<std(?:out|err)>:",
        r"|[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d \S+ \S+:",
        r"|[IWEF]\d{4} [\d:.]+ +\d+ \S+\]",
        r"|(?:\d{2,4}[-/]\d\d(?:[-/]\d+)?[T _])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?:?(?: std(?:out|err) [FP])?",
        r"|\((?:DEBUG|INFO|WARNING|ERROR)\)|(?:DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL)(?::[\w.]+:|:|\b)",
        r"|[\w./]+:\d+\]|[\w.-]+ *\|(?: |$)|[\w.-]+> |\d+:(?: |$)|- [\w.]+ -|>> |[-|] ",
        r"))*",
    ));
    label.find(line).map_or(0, |found| found.end())
}

/// Whether a prefix shows that a logger began a new record.
pub(super) fn starts_a_record(prefix: &str) -> bool {
    !prefix.is_empty()
        && pattern!(r"\d:\d\d|INFO|WARN|ERROR|DEBUG|CRITICAL|^\s*\[[IWEF][ \d]").is_match(prefix)
}

/// A level below error, as a prefix gives it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    /// Also what a wrapper gives to every line that it passes on.
    Information,
    Warning,
}

pub(crate) fn level(prefix: &str) -> Option<Level> {
    let found = pattern!(r"\b(?:DEBUG|INFO|WARNING)\b|(?:^|[\s:\[])[IW]\d{3,4} \d\d:|\[[IW] ")
        .find_iter(prefix)
        .last()?;
    Some(if found.as_str().contains('W') { Level::Warning } else { Level::Information })
}

pub(super) fn without_times(text: &str) -> Cow<'_, str> {
    let time = pattern!(concat!(
        r"\d+[-/]\d\d(?:[-/]\d+)?[T _]+\d+:\d\d:\d\d(?:[.,]\d+)?|\d{4}[-/]\d\d[-/]\d\d",
        r"|(?:\b[IWEF]\d{3,4} |\b[A-Z][a-z]{2} +\d+ )?\d+:\d\d:\d\d(?:[.,]\d+)?|^\[? *\d+\.\d+s?|\b1\d{9}[\d.]*",
    ));
    time.replace_all(text, "")
}

/// The rank that PyTorch itself put on the line.
pub(super) fn tagged_rank(prefix: &str) -> Option<u32> {
    let digits = prefix.rsplit_once("[rank")?.1;
    digits.split_once(']')?.0.parse().ok()
}

/// The rank in a prefix, as PyTorch, torchrun, srun, mpirun, vLLM or a logger writes it.
pub(super) fn rank(prefix: &str) -> Option<u32> {
    tagged_rank(prefix).or_else(|| {
        let forms = pattern!(
            r"(?:[Rr]ank|RANK)[ =_:]?(\d+)|\[default(\d+)\]|\[\d+,(\d+)\]<|TP(\d+)|(?:^|\s)(\d+):(?:\s|$)"
        );
        forms.captures(prefix)?.iter().skip(1).flatten().next()?.as_str().parse().ok()
    })
}
