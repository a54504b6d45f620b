//! The rules' test helpers, and tests of what the rules share.

use std::path::Path;

use super::Pitfall;
use crate::python::edit::{Safety, apply};
use crate::python::program::Program;
use crate::python::project::Project;
use crate::python::{comments, count_errors};

const PRELUDE: &str = "import os, time, torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn, optim
from torch.utils.data import DataLoader, DistributedSampler
";

/// Checks one card against each example, which is Python behind a margin of three columns.
///
/// In the margin, `!` marks a line that is flagged, or `?` if its fix is doubtful; `-` marks one that the fix
/// removes, and `+` one that it adds. An example without `-` or `+` must have no fix. Blank lines separate
/// examples, and each starts with the usual imports.
#[track_caller]
pub(super) fn assert_marked(card: &str, examples: &str) {
    for example in split_examples(examples) {
        let prelude = PRELUDE.lines().map(|line| ("", line));
        assert_example(card, &[("train.py", prelude.chain(example).collect())]);
    }
}

/// As `assert_marked`, but each example is a project, in which a line such as `# net.py` starts a file.
#[track_caller]
pub(super) fn assert_marked_in_files(card: &str, examples: &str) {
    for example in split_examples(examples) {
        let files = example.chunk_by(|_, (_, code)| !(code.starts_with("# ") && code.ends_with(".py")));
        assert_example(card, &files.map(|lines| (&lines[0].1[2..], lines[1..].to_vec())).collect::<Vec<_>>());
    }
}

/// Each line's marks and its code.
type Lines<'a> = Vec<(&'a str, &'a str)>;

fn split_examples(examples: &str) -> Vec<Lines<'_>> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '!', '?', '-', '+']).len();
    let margin = examples.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap();
    let examples = examples.trim_start_matches('\n').trim_end().split("\n\n");
    examples.map(|example| example.lines().map(|line| line.split_at(margin)).collect()).collect()
}

#[track_caller]
fn assert_example(card: &str, files: &[(&str, Lines)]) {
    let without = |lines: &Lines, mark: char| -> String {
        lines.iter().filter(|(marks, _)| !marks.contains(mark)).map(|(_, code)| format!("{code}\n")).collect()
    };
    let check_all = |mark: char| {
        let mut project = Project::default();
        let put = |(name, lines): &(&str, Lines)| {
            project.put(&Path::new("/project").join(name), &without(lines, mark))
        };
        let ids: Vec<_> = files.iter().map(put).collect();
        let pitfalls = ids.iter().flat_map(|file| super::check(&Program::new(&project, *file)));
        (pitfalls.filter(|it| it.card == card).collect::<Vec<_>>(), ids)
    };
    let (pitfalls, ids) = check_all('+');
    for ((_, lines), file) in files.iter().zip(ids) {
        let (before, after) = (without(lines, '+'), without(lines, '-'));
        let describe = |pitfall: &Pitfall| {
            let is_doubtful = pitfall.fix.as_ref().is_some_and(|fix| fix.safety != Safety::Safe);
            (before[..pitfall.place.range.start].matches('\n').count(), if is_doubtful { '?' } else { '!' })
        };
        let flagged: Vec<_> = pitfalls.iter().filter(|it| it.place.file == file).map(describe).collect();
        let present = lines.iter().filter(|(marks, _)| !marks.contains('+')).enumerate();
        let marked =
            present.filter_map(|(line, (marks, _))| Some((line, marks.chars().find(|c| "!?".contains(*c))?)));
        assert_eq!(flagged, marked.collect::<Vec<_>>(), "flagged lines of\n{before}");

        let edits =
            pitfalls.iter().flat_map(|it| &it.fix).filter(|fix| fix.file() == file).flat_map(|it| &it.edits);
        assert_eq!(apply(&before, edits), after, "fix of\n{before}");
        assert!(before.contains("# unfinished") || count_errors(&after) == 0, "syntax error in\n{after}");
    }
    let unfixable = pitfalls.iter().filter(|pitfall| pitfall.fix.is_none()).count();
    assert_eq!(check_all('-').0.len(), unfixable, "pitfalls after the fix of {files:?}");
}

fn check(source: &str) -> Vec<Pitfall> {
    let mut project = Project::default();
    let file = project.put(Path::new("/project/train.py"), source);
    super::check(&Program::new(&project, file))
}

const LOOP: &str = "import torch
def train():
    for x in loader:
        loss = model(x)
        loss.backward()
        optimizer.step()
";

fn cards(source: &str) -> Vec<&'static str> {
    check(source).iter().map(|pitfall| pitfall.card).collect()
}

#[test]
fn a_file_that_does_not_import_torch_has_no_pitfalls() {
    assert_eq!(cards(LOOP), ["missing-zero-grad"]);
    assert!(cards(&LOOP.replace("import torch", "import paddle  # not torch")).is_empty());
}

#[test]
fn comments_silence_a_line_a_statement_or_the_file() {
    for (step, is_silent) in [
        ("optimizer.step()  # torchmedic: ignore", true),
        ("optimizer.step()  #torchmedic:ignore[other, missing-zero-grad] on purpose", true),
        ("optimizer.step()  # noqa: X1 # torchmedic: ignore", true),
        ("# torchmedic: ignore\n        # They should add up.\n        optimizer.step()", true),
        ("optimizer.step(\n        )  # torchmedic: ignore", true),
        ("optimizer.step()\n# torchmedic: ignore-file", true),
        ("optimizer.step()\n# torchmedic: ignore-file[missing-zero-grad]", true),
        ("optimizer.step()\n# torchmedic: ignore-file[other]", false),
        ("optimizer.step()  # torchmedic: ignore[other]", false),
        ("optimizer.step()  # torchmedic: ignored", false),
        ("optimizer.step(); '# torchmedic: ignore'", false),
        ("pass  # torchmedic: ignore\n        optimizer.step()", false),
        ("optimizer.step()\n        # torchmedic: ignore", false),
    ] {
        assert_eq!(cards(&LOOP.replace("optimizer.step()", step)).is_empty(), is_silent, "{step}");
    }
}

#[test]
fn ipython_syntax_is_no_error() {
    for line in [
        "%matplotlib inline",
        "!pip install 'torch \\\n    --quiet",
        "!pip install \\\r\n    torch --quiet",
        "files = !ls café",
        "torch.randn??",
        "if ready:\n    !nvidia-smi",
        "text = ('%s'\n    %name)",
        "same = (a\n    != b)",
    ] {
        let source = format!("{line}\n{LOOP}");
        assert_eq!((check(&source).len(), count_errors(&source)), (1, 0), "{line}");
    }
    assert!(cards(&format!("{LOOP}        %time optimizer.zero_grad()")).is_empty());
}

#[test]
fn an_error_silences_only_its_own_top_level_statement() {
    for other in
        ["def later(:\n    pass\n", "x = = 1\n", "def later():\n    model.\n", "def later():\n    print(x\n"]
    {
        assert_eq!(cards(&format!("{LOOP}{other}")), ["missing-zero-grad"], "{other}");
    }
}

#[test]
fn typing_the_missing_line_removes_the_alarm_from_its_first_letter() {
    let typed = "optimizer.zero_grad()";
    for length in 1..=typed.len() {
        for place in ["loss = ", "loss.backward", "optimizer.step"] {
            let source = LOOP.replace(place, &format!("{}\n        {place}", &typed[..length]));
            assert!(!cards(&source).contains(&"missing-zero-grad"), "{source}");
        }
    }
}

#[test]
fn no_beginning_of_a_correct_script_has_a_pitfall() {
    for (end, _) in CORRECT.char_indices() {
        assert_eq!(cards(&CORRECT[..end]), [""; 0], "{}", &CORRECT[..end]);
    }
}

#[test]
fn valid_python_of_any_shape_is_checked() {
    for line in
        ["def pad(x):\n    return *[None] * 3, x", "type Pair[T] = tuple[T, T]", "print(f'{x['a']!r:>{n}}')"]
    {
        let source = format!("{line}\n{LOOP}");
        assert_eq!((cards(&source), count_errors(&source)), (vec!["missing-zero-grad"], 0), "{line}");
    }
}

#[test]
fn finds_comments_but_not_strings() {
    let source = "x = '# no'  # é one\r\n# two";
    let found: Vec<_> = comments(source).into_iter().map(|range| &source[range]).collect();
    assert_eq!(found, ["# é one", "# two"]);
}

#[test]
fn deep_and_circular_code_fits_a_small_stack() {
    let depth = 20_000;
    let blocks: String = (0..400).map(|level| format!("{}if x:\n", " ".repeat(level))).collect();
    let hostile = [
        format!("x = {}1{}", "(".repeat(depth), ")".repeat(depth)),
        format!("x = {}", "[".repeat(depth)),
        format!("x{}.backward()", ".to(a)".repeat(depth)),
        format!("x = x{}", " + x".repeat(depth)),
        format!("{blocks}{}pass", " ".repeat(400)),
        format!("{}x.backward()", "x = x.to(a)\n".repeat(500)),
        "class A(B): pass\nclass B(A): pass\ndef f(x): return f(x)\nwhile 1:\n a = b\n b = a\n a(f(a), b).backward()".into(),
        "class N(torch.nn.Module):\n def __init__(self): self.n = N()\n def forward(self): return N()()\n\
         torch.nn.NLLLoss()(N()(), y)".into(),
    ];
    let run = move || {
        hostile.iter().for_each(|code| {
            assert!(cards(&format!("{LOOP}{code}\n")).contains(&"missing-zero-grad"), "{code:.40}")
        })
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(run).unwrap().join().unwrap();
}

proptest::proptest! {
    #[test]
    fn any_edit_gives_ranges_and_fixes_that_fit(
        cuts in proptest::collection::vec((0..CORRECT.len(), 0..40_usize, "[ \n\r\t#()é%!:.='\\\\]{0,3}"), 1..6),
    ) {
        let mut source: Vec<char> = CORRECT.replace(".item()", "").replace("zero_grad", "state_dict").chars().collect();
        for (start, length, text) in cuts {
            source.splice(start.min(source.len())..(start + length).min(source.len()), text.chars());
        }
        let source: String = source.into_iter().collect();
        for pitfall in check(&source) {
            assert!(source.get(pitfall.place.range).is_some() && !pitfall.message.contains('\n'));
            assert!(pitfall.fix.is_none_or(|fix| apply(&source, &fix.edits) != source));
        }
    }
}

const CORRECT: &str = "import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = []
        self.layers.append(nn.Linear(2, 2))
        self.layers = nn.ModuleList(self.layers)
    def forward(self, x):
        return self.layers[0](x)
model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters())
for epoch in range(3):
    model.train()
    for x, y in loader:
        x = x.cuda()
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        total += loss.item()
    model.eval()
    with torch.no_grad():
        for x, y in loader:
            model(x)
";
