//! The output of terminal commands, notebook cells and debug sessions. None of it reaches the disk.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use super::annotation::Annotation;
use super::extension::{StreamAppend, StreamStart};
use super::from_proto;
use super::locate::Run;
use crate::base::pattern::pattern;
use crate::cards::Severity;
use crate::host::watch;
use crate::log::{Log, Reader};
use crate::render::Finding;
use crate::workspace::engine::Engine;

pub(super) const MAX_STREAMS: usize = 500;

pub(super) struct Stream {
    pub(super) start: StreamStart,
    reader: Reader,
    fed_bytes: u64,
    tail: String,
    /// What is found before these offsets was followed by a rerun, or cleared by the user.
    rerun_at: u64,
    cleared_at: u64,
    pub(super) has_ended: bool,
    has_grown: bool,
    /// `None` if it must be diagnosed whether or not it has grown.
    diagnosed: Option<Log>,
    pub(super) annotations: Vec<Arc<Annotation>>,
}

impl Stream {
    pub(super) fn new(start: StreamStart, engine: &Engine) -> Self {
        let (fed_bytes, tail, rerun_at, cleared_at, has_ended, has_grown, diagnosed, annotations) =
            Default::default();
        let reader = engine.reader();
        Self {
            start,
            reader,
            fed_bytes,
            tail,
            rerun_at,
            cleared_at,
            has_ended,
            has_grown,
            diagnosed,
            annotations,
        }
    }

    pub(super) fn append(&mut self, StreamAppend { text, tail, .. }: StreamAppend) {
        let text = text.unwrap_or_default();
        self.reader.feed(text.as_bytes());
        self.fed_bytes += text.len() as u64;
        (self.tail, self.has_grown) = (tail.unwrap_or_default(), true);
        (self.rerun_at, self.cleared_at) =
            (self.rerun_at.min(self.length()), self.cleared_at.min(self.length()));
    }

    /// What it prints from now on still counts, since the two may be running side by side.
    pub(super) fn supersede(&mut self) {
        (self.rerun_at, self.diagnosed) = (self.length(), None);
    }

    pub(super) fn clear(&mut self) {
        (self.cleared_at, self.diagnosed) = (self.length(), None);
    }

    pub(super) fn diagnose_again(&mut self) {
        self.diagnosed = None;
    }

    /// Brings `annotations` up to date. Gives the limits reached, or `None` if there was nothing to do.
    pub(super) fn diagnose(&mut self, engine: &Engine) -> Option<Vec<String>> {
        if !std::mem::take(&mut self.has_grown) && self.diagnosed.is_some() {
            return None;
        }
        let mut reader = self.reader.clone();
        reader.feed(self.tail.as_bytes());
        let log = reader.finish();
        let is_news = self.diagnosed.as_ref().is_none_or(|before| watch::tells_more(&log, before));
        let name = self.name().to_owned();
        let log = &*self.diagnosed.insert(log);
        let diagnosis = is_news.then(|| engine.diagnose(&[(&name, log)]))?;
        let is_before =
            |finding: &Finding, offset| finding.extents.iter().all(|extent| extent.start.offset.0 < offset);
        let kept = diagnosis.findings.into_iter().filter(|finding| !is_before(finding, self.cleared_at));
        let dated = kept.map(|mut finding| {
            if is_before(&finding, self.rerun_at) {
                (finding.earlier, finding.severity) = (true, Severity::Hint);
            }
            Arc::new(Annotation::in_stream(finding))
        });
        self.annotations = dated.collect();
        Some(diagnosis.notices)
    }

    pub(super) fn name(&self) -> &str {
        let kind = if self.start.cell.is_some() { "notebook cell" } else { "terminal" };
        command(&self.start).unwrap_or(kind)
    }

    pub(super) fn run(&self) -> Run {
        let cell = self.start.cell.as_ref().map(from_proto::key);
        Run { folder: self.start.cwd.clone(), cell, written: SystemTime::now() }
    }

    fn length(&self) -> u64 {
        self.fed_bytes + self.tail.len() as u64
    }
}

pub(super) fn is_rerun(new: &StreamStart, old: &StreamStart) -> bool {
    if new.cell.is_some() || old.cell.is_some() {
        return new.cell == old.cell;
    }
    let (Some(one), Some(other)) = (command(new), command(old)) else { return false };
    let place = |start: &StreamStart, command| {
        Some(start.cwd.as_deref().unwrap_or(Path::new("")).join(script(command)?))
    };
    (one == other && new.cwd == old.cwd)
        || place(new, one).is_some_and(|script| Some(script) == place(old, other))
}

fn command(start: &StreamStart) -> Option<&str> {
    start.command.as_deref().map(str::trim).filter(|command| !command.is_empty())
}

/// The Python file, module or shell script that a command runs, as opposed to one that it edits, formats or commits.
fn script(command: &str) -> Option<&str> {
    let run = pattern!(concat!(
        r#"(?:(?:^|[\s/\\])(?:i?python[\d.]*(?:\.exe)?|torchrun|deepspeed|accelerate launch|pytest)["']?\s(?:[^|;&]*?\s)??"#,
        r#"|uv run (?:-\S+ )*|^(?:\w+=\S* )*)["']?(?:\./)?([^\s"']+\.py)\b"#,
    ));
    let is_a_tool = pattern!(r"-m (?:black|ruff|mypy|isort|flake8|pylint|py_compile)\b").is_match(command);
    let module = pattern!(r"(?:^|[\s/\\])(?:python[\d.]*(?:\.exe)?|torchrun)\s(?:[^|;&]*?\s)??-m ([\w.]+)");
    let shell = pattern!(r"^(?:\w+=\S* )*(?:(?:ba|z)?sh )?(?:\./)?(\S+\.sh)\b");
    // These modules run other programs, so their names say nothing about which.
    let is_a_runner = pattern!(r"-m (?:pytest|unittest|torch\.)").is_match(command);
    let found = run.captures(command).or_else(|| module.captures(command).filter(|_| !is_a_runner));
    found.or_else(|| shell.captures(command))?.get(1).map(|script| script.as_str()).filter(|_| !is_a_tool)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(command: &str, expect: bool) {
        let start =
            |command: &str| StreamStart { command: Some(command.to_owned()), ..StreamStart::default() };
        assert_eq!(
            is_rerun(&start(command), &start("python train.py --config base.py")),
            expect,
            "{command}"
        );
    }

    #[test]
    fn a_rerun_runs_the_same_script() {
        check("python3.12 -u ./train.py --lr 0.1 | tee train.log", true);
        check("CUDA_LAUNCH_BLOCKING=1 torchrun --nproc-per-node 2 train.py", true);
        check("uv run train.py", true);
        check("./train.py", true);
        check("python eval.py train.py", false);
        check("vim train.py", false);
        check("python -m black train.py", false);
        check("uv run ruff check train.py", false);
    }

    #[test]
    fn modules_and_shell_scripts_are_scripts_too() {
        assert_eq!(script("python -u -m lab.train --batch 32"), Some("lab.train"));
        assert_eq!(script("python -m torch.distributed.run train.py"), Some("train.py"));
        assert_eq!(script("DEBUG=1 bash ./run.sh 32"), Some("run.sh"));
        assert_eq!(script("python -m pytest tests/slow"), None);
        assert_eq!(script("vim run.sh"), None);
    }
}
