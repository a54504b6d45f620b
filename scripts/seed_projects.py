"""Seeds mistakes whose two ends are in different files of real projects, and counts how many `check` finds.

Usage: seed_projects.py BINARY FOLDER [--misses]

Each folder in FOLDER is a project. Sites are picked by their spelling alone: a file is paired with those that
a training script imports with it, and a seed needs one end in the file and the other in the rest. Code that
nothing names gets no seed, and nor does a site where the edit would be no mistake. A seed is found when the
program's files then have more findings of its card.
"""

import ast
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from seed_pitfalls import BACKWARD, LOOPS, STEP, Edits, Script
from seed_programs import Program, is_module, programs, word

# So that a project with forty models does not outweigh the others.
MAX_SEEDS_OF_A_KIND = 5
CROSS_ENTROPY = r"\S*(CrossEntropyLoss|cross_entropy)\(.*"
COLLECTIVE = r"(dist|torch\.distributed)\.(all_reduce|all_gather|barrier|broadcast)\(.*"
NO_LOGITS = r"[\[{]|[\w.]*(dict|list|tuple|loss|sig|softmax|normalize)"
EVAL = r"\S+\.(eval\(\)|train\(False\))"
TRAIN = r"\S+\.train\((True)?\)"
# The file to edit, the files of its program, and the edits.
Site = tuple[Path, list[Path], Edits]
Seeder = Callable[[Script, Program], Iterator[Edits]]
SEEDERS: list[tuple[str, Seeder]] = []


def seeds(card: str) -> Callable[[Seeder], None]:
    return lambda seeder: SEEDERS.append((card, seeder))


def statements(s: Script, program: Program, pattern: str) -> list[ast.Expr]:
    return [node for node in s.find(ast.Expr, pattern) if node in program.live]


def elsewhere(s: Script, program: Program, pattern: str) -> list[ast.Call]:
    return [call for call in program.calls(pattern) if program.script_of[call] is not s]


def is_called_elsewhere(s: Script, program: Program, definition: ast.AST) -> bool:
    return any(program.script_of[use] is not s for use in program.mentions.get(definition, []))


def models(s: Script, program: Program) -> list[ast.ClassDef]:
    """Those of this file that another file trains, apart from those whose output goes into a further layer."""
    own = [model for model in program.models if program.script_of[model] is s]
    is_trained_elsewhere = program.calls(BACKWARD) and not s.has(BACKWARD)
    return [model for model in own if is_trained_elsewhere and not program.feeds_a_layer(model)]


def final_result(s: Script, value: ast.expr) -> ast.expr:
    parts = value.elts if isinstance(value, ast.Tuple) else [value]
    for part in parts:
        name = re.escape(ast.unparse(part))
        feeding = s.find(ast.Assign, rf"(?!{name} =)\w+ = self\.\w+\({name}\)", s.scope(value))
        if not feeding:
            return part
    return parts[0]


def logits(s: Script, model: ast.ClassDef) -> list[ast.expr]:
    """What `forward` returns, or the first such result that goes into no layer. Nothing if not logits."""
    returns = [n for n in s.find(ast.Return, ".*", model) if getattr(s.scope(n), "name", "") == "forward"]
    values = [final_result(s, node.value) for node in returns if node.value]
    for value in values:
        settings = s.find(ast.Assign, rf"{re.escape(ast.unparse(value))} = .*", s.scope(value))
        last = max(settings, key=lambda node: node.lineno).value if settings else value
        if re.search("repr|emb|hidden", word(value)):
            return []
        if re.match(NO_LOGITS, ast.unparse(last), re.IGNORECASE):
            return []
    return values


@seeds("softmax-before-cross-entropy")
def end_model_in_softmax(s: Script, program: Program) -> Iterator[Edits]:
    if elsewhere(s, program, CROSS_ENTROPY) and not s.has(CROSS_ENTROPY):
        for model in models(s, program):
            if "Discriminator" not in model.name and (values := logits(s, model)):
                yield [(value, f"torch.softmax({ast.unparse(value)}, dim=1)") for value in values]


@seeds("softmax-before-nll-loss")
def drop_logarithm(s: Script, program: Program) -> Iterator[Edits]:
    if elsewhere(s, program, r"\S*(nll_loss|NLLLoss)\(.*"):
        for model in models(s, program):
            if calls := s.find(ast.Call, r"(F\.log_softmax|nn\.LogSoftmax)\(.*", model):
                yield [(call.func, re.sub("log_|Log", "", ast.unparse(call.func))) for call in calls]


@seeds("sigmoid-before-bce-with-logits")
def end_model_in_sigmoid(s: Script, program: Program) -> Iterator[Edits]:
    if elsewhere(s, program, r"\S*(BCEWithLogitsLoss|binary_cross_entropy_with_logits)\(.*"):
        for model in models(s, program):
            if values := logits(s, model):
                yield [(value, f"torch.sigmoid({ast.unparse(value)})") for value in values]


@seeds("validation-without-eval")
def drop_eval(s: Script, program: Program) -> Iterator[Edits]:
    others = [model for model in program.models if program.script_of[model] is not s]
    if not program.calls(r"\S*nn\.(Dropout|BatchNorm).*", program.reach(others)):
        return
    evals = [it for it in statements(s, program, EVAL) if not is_module(s.around(it, ast.ClassDef))]
    evals = [it for it in evals if not re.search(r"evaluator\.", s.code[it], re.IGNORECASE)]
    # A caller or a helper that switches the mode itself leaves nothing to find.
    switching = {program.scope(call) for call in elsewhere(s, program, EVAL)}
    for scope in {s.scope(node) for node in evals}:
        names = [ast.unparse(node.iter) for node in ast.walk(scope) if isinstance(node, ast.For)]
        is_validation = any(re.search("val|test|dev", name) for name in [getattr(scope, "name", ""), *names])
        callers = map(program.scope, program.mentions.get(scope, []))
        helpers = [it for call in ast.walk(scope) for it in program.named_by(call) if scope is not s.tree]
        if is_validation and switching.isdisjoint([*callers, *helpers]):
            yield [(node, "pass") for node in evals]
            return


@seeds("eval-mode-never-undone")
def drop_train(s: Script, program: Program) -> Iterator[Edits]:
    for node in statements(s, program, TRAIN):
        twins = s.find(ast.Expr, re.escape(s.code[node]))
        is_split = is_called_elsewhere(s, program, s.scope(node)) or not s.has(EVAL)
        # One loop has to run both switches, and nothing else that switches back.
        is_needed = any(
            node in loop
            and program.calls(EVAL, loop)
            and all(program.parent(call) in twins for call in program.calls(TRAIN, loop))
            for loop in program.training_loops
        )
        if is_split and is_needed and program.calls(BACKWARD, program.reach([s.scope(node)])):
            yield [(twin, "pass") for twin in twins]


@seeds("missing-zero-grad")
def drop_zero_grad(s: Script, program: Program) -> Iterator[Edits]:
    for node in statements(s, program, r"\S+\.zero_grad\(.*\)"):
        scope, clearing = s.scope(node), re.escape(s.code[node].split(".zero_grad")[0]) + r"\.zero_grad\(.*"
        twins, runs = s.find(ast.Expr, clearing, scope), program.reach([scope])
        # The model's own `zero_grad()` clears the same gradients.
        others = program.calls(rf"{clearing}|\S*(model|net)\.zero_grad\(.*", runs)
        is_needed = all(program.parent(call) in twins for call in others)
        if is_called_elsewhere(s, program, scope) and is_needed and program.calls(STEP, runs):
            yield [(twin, "pass") for twin in twins]


@seeds("scheduler-stepped-too-early")
def step_scheduler_first(s: Script, program: Program) -> Iterator[Edits]:
    if elsewhere(s, program, STEP) and not s.has(STEP):
        for node in statements(s, program, r"\S*sched\S*\.step\(\)"):
            loop = s.around(node, LOOPS)
            if isinstance(loop, LOOPS) and node not in ast.walk(first := loop.body[0]):
                yield [(first, f"{s.code[node]}\n{ast.unparse(first)}"), (node, "pass")]


@seeds("sampler-without-set-epoch")
def drop_set_epoch(s: Script, program: Program) -> Iterator[Edits]:
    sampler, setting = r"\S*DistributedSampler\((?!.*shuffle=False).*", r"\S+\.set_epoch\(.*"
    is_split = not (s.has(sampler) and s.has(BACKWARD))
    is_needed = program.calls(sampler) and program.calls(BACKWARD) and not elsewhere(s, program, setting)
    if (calls := statements(s, program, setting)) and is_split and is_needed:
        yield [(node, "pass") for node in calls]


@seeds("collective-on-one-rank")
def guard_helper(s: Script, program: Program) -> Iterator[Edits]:
    # Before the process group exists, asking for the rank is another mistake, which raises an error.
    starters = [program.scope(call) for call in program.calls(r"\S*init_process_group\(.*")]
    for helper in dict.fromkeys(program.scope(call) for call in elsewhere(s, program, COLLECTIVE)):
        is_function = isinstance(helper, ast.FunctionDef) and isinstance(program.parent(helper), ast.Module)
        if helper in starters or not is_function:
            continue
        for use in sorted(program.mentions.get(helper, []), key=lambda node: vars(node)["lineno"]):
            call = s.parents.get(use)
            if isinstance(call, ast.Call) and isinstance(node := s.parents[call], ast.Expr | ast.Assign):
                yield [(node, f"if torch.distributed.get_rank() == 0: {s.code[node]}")]


@seeds("layers-in-plain-container")
def unwrap_module_list(s: Script, program: Program) -> Iterator[Edits]:
    rest = [script for script in program.scripts.values() if script is not s]
    classes = [node for it in rest for node in it.tree.body if isinstance(node, ast.ClassDef)]
    for node in s.find(ast.Assign, r"self\.\w+ = (torch\.)?nn\.ModuleList\(.+\)"):
        if isinstance(node.value, ast.Call) and any(f"{it.name}(" in s.code[node] for it in classes):
            yield [(node.value, ast.unparse(node.value.args[0]))]


def count(binary: str, project: Path, files: list[Path], card: str) -> int:
    command = [binary, "check", "--format", "json", *map(str, files)]
    findings = json.loads(subprocess.check_output(command, cwd=project, stderr=subprocess.DEVNULL))[
        "findings"
    ]
    return sum(finding["card"] == card for finding in findings)


def sites(seeder: Seeder, trainings: list[Program]) -> list[Site]:
    """One site in each of a few files, drawn with a fixed random seed."""
    by_text: dict[str, Site] = {}
    for program in trainings:
        files = list(program.scripts)
        for path, script in program.scripts.items():
            if script.text in by_text:
                continue
            if choices := list(seeder(script, program)):
                by_text[script.text] = (path, files, random.Random(len(script.text)).choice(choices))
    return random.Random(0).sample([*by_text.values()], min(len(by_text), MAX_SEEDS_OF_A_KIND))


def seed(binary: str, project: Path) -> Iterator[tuple[str, str, bool]]:
    """Each seed's card and place, and whether it was found."""
    scripts = {}
    for path in sorted(project.rglob("*.py")):
        try:
            scripts[path] = Script(path.read_text(encoding="utf-8-sig"))
        except (SyntaxError, UnicodeDecodeError):
            continue
    trainings = programs(scripts)
    for card, seeder in SEEDERS:
        for path, files, edits in sites(seeder, trainings):
            before = count(binary, project, files, card)
            path.write_text(scripts[path].edited(edits))
            is_found = count(binary, project, files, card) > before
            path.write_text(scripts[path].text)
            yield card, f"{path.relative_to(project.parent)}:{vars(edits[0][0])['lineno']}", is_found


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    binary, folder, *options = sys.argv[1:]
    planted: list[tuple[str, str, bool]] = []
    with tempfile.TemporaryDirectory() as scratch:
        for original in sorted(path for path in Path(folder).iterdir() if path.is_dir()):
            project = Path(scratch, original.name).resolve()
            shutil.copytree(original, project, ignore=shutil.ignore_patterns(".git"))
            (project / ".git").mkdir()
            planted += seed(str(Path(binary).resolve()), project)
    for card, total in sorted(Counter(card for card, _, _ in planted).items()):
        missed = [place for other, place, is_found in planted if other == card and not is_found]
        print(f"{card:34}{total - len(missed):4} of {total}")
        if "--misses" in options:
            print("".join(f"    {place}\n" for place in missed), end="")
    found = sum(is_found for _, _, is_found in planted)
    print(f"found {found} of {len(planted)}: {found / len(planted):.1%}")


if __name__ == "__main__":
    main()
