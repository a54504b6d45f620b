//! Which program a command runs.

use std::path::{Path, PathBuf};

use crate::base::pattern::pattern;
use crate::cards::ecosystem;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Program {
    /// A Python file or a shell script.
    Script(PathBuf),
    /// As in `python -m lab.train`, in this folder.
    Module(PathBuf, String),
}

impl Program {
    /// What a command runs in `folder`, as opposed to what it edits, formats or asks for help.
    pub(crate) fn run_by(command: &str, folder: &Path) -> Option<Self> {
        if only_asks(command) {
            return None;
        }
        let mut folder = folder.to_owned();
        for words in steps(command) {
            if let [change, target] = &words[..]
                && change == "cd"
            {
                folder.push(target);
            } else if let Some(program) = Self::run_by_step(&words, &folder) {
                return Some(program);
            }
        }
        None
    }

    /// Whether its tracebacks start in `file`.
    pub(crate) fn starts_in(&self, file: &Path) -> bool {
        match self {
            Self::Script(script) => script == file,
            Self::Module(_, module) => {
                let path = module.replace('.', "/");
                file.ends_with(format!("{path}.py")) || file.ends_with(format!("{path}/__main__.py"))
            }
        }
    }

    fn run_by_step(words: &[String], folder: &Path) -> Option<Self> {
        let commands = &ecosystem().commands;
        let script = |word: &str| Self::Script(folder.join(word).components().collect());
        let mut words = words.iter().skip_while(|word| pattern!(r"^\w+=").is_match(word));
        let first = words.next()?;
        if is_a_script(first) {
            return Some(script(first));
        }
        if !commands.runners.iter().any(|runner| runner == command_name(first)) {
            return None;
        }
        while let Some(word) = words.next() {
            if commands.tools.iter().any(|tool| tool == command_name(word)) {
                return None;
            } else if is_a_script(word) {
                return Some(script(word));
            } else if word == "-m" {
                let module = words.next()?;
                if commands.tools.contains(module) {
                    return None;
                } else if !commands.runners.contains(module) {
                    return Some(Self::Module(folder.to_owned(), module.clone()));
                }
            }
        }
        None
    }
}

/// Whether a command only prints saved output again, as `cat` does and `tail -f` does not.
pub(crate) fn replays(command: &str) -> bool {
    let commands = &ecosystem().commands;
    let first_step = first_step(command);
    let Some(first) = first_step.first() else { return false };
    let follows =
        first_step.iter().any(|word| pattern!(r"^(?:-[a-zA-Z]*[fF]|--follow.*|\+F|-Wait)$").is_match(word));
    let runs_more = Program::run_by(command, Path::new("")).is_some();
    commands.viewers.iter().any(|viewer| viewer == command_name(first)) && !follows && !runs_more
}

fn only_asks(command: &str) -> bool {
    first_step(command).iter().any(|word| ecosystem().commands.questions.contains(word))
}

/// The words of the first step that does more than prepare the shell.
fn first_step(command: &str) -> Vec<String> {
    let prepares = |words: &Vec<String>| words.first().is_none_or(|first| first == "cd" || first == "clear");
    steps(command).find(|words| !prepares(words)).unwrap_or_default()
}

fn steps(command: &str) -> impl Iterator<Item = Vec<String>> {
    command.split(['|', ';', '&', '\n']).map(words)
}

/// Backslashes are kept, since they separate folders more often than they escape.
fn words(step: &str) -> Vec<String> {
    shlex::split(&step.replace('\\', "/")).unwrap_or_default()
}

fn is_a_script(word: &str) -> bool {
    !word.starts_with('-') && (word.ends_with(".py") || word.ends_with(".sh"))
}

/// `python` for `/usr/bin/python3.12` and `python.exe`.
fn command_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or_default().trim_end_matches(".exe");
    name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(command: &str, expect: Option<&str>) {
        let program = Program::run_by(command, Path::new("/p")).map(|program| match program {
            Program::Script(path) => path.display().to_string(),
            Program::Module(_, module) => module,
        });
        assert_eq!(program.as_deref(), expect);
    }

    #[test]
    fn a_command_runs_its_first_script_or_module() {
        check("python3.12 -u ./train.py --config base.py 2>&1 | tee train.log", Some("/p/train.py"));
        check("CUDA_LAUNCH_BLOCKING=1 torchrun --nproc-per-node 2 train.py", Some("/p/train.py"));
        check("uv run train.py", Some("/p/train.py"));
        check("./train.py", Some("/p/train.py"));
        check("cd src && nohup python 'my train.py' &", Some("/p/src/my train.py"));
        check("python -m torch.distributed.run train.py", Some("/p/train.py"));
        check("python -u -m lab.train --batch 32", Some("lab.train"));
        check("DEBUG=1 bash ./run.sh 32", Some("/p/run.sh"));
    }

    #[test]
    fn editing_formatting_and_asking_for_help_run_nothing() {
        check("vim train.py", None);
        check("git diff train.py", None);
        check("python -m black train.py", None);
        check("uv run ruff check train.py", None);
        check("python -m pytest tests/slow", None);
        check("python train.py --help | less", None);
    }

    #[test]
    fn a_viewer_replays_unless_it_follows() {
        assert!(replays("cd logs && cat slurm-7.out | tail -n 40"));
        assert!(!replays("tail -n 5 -f slurm-7.out"));
        assert!(!replays("cat prompts.txt | python serve.py"));
    }
}
