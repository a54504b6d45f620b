"""Seeds mistakes whose two ends are in different files of real projects, and counts how many `check` finds.

Usage: seed_projects.py BINARY FOLDER [--misses]

Each folder in FOLDER is a project. Sites are picked by their spelling alone: a file is paired with those that
a training script imports with it, and a seed needs one end in the file and the other in the rest. A seed is
found when those files then have more findings of its card.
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

# So that a project with forty models does not outweigh the others.
MAX_SEEDS_OF_A_KIND = 5
CROSS_ENTROPY = r"\S*(CrossEntropyLoss|cross_entropy)\(.*"
COLLECTIVE = r"(dist|torch\.distributed)\.(all_reduce|all_gather|barrier|broadcast)\(.*"
PARTS = r"[^(]*(backbone|encoder|extractor|generator|fpn)"
# The file to edit, the files of its program, and the edits.
Site = tuple[Path, list[Path], Edits]
Seeder = Callable[[Script, list[Script]], Iterator[Edits]]
SEEDERS: list[tuple[str, Seeder]] = []


def seeds(card: str) -> Callable[[Seeder], None]:
    return lambda seeder: SEEDERS.append((card, seeder))


def any_has(scripts: list[Script], pattern: str) -> bool:
    return any(script.has(pattern) for script in scripts)


def is_called(definition: ast.AST | None, scripts: list[Script]) -> bool:
    return any_has(scripts, rf"([\w.]+\.)?{getattr(definition, 'name', '-')}\(.*")


def is_a_part(s: Script, making: ast.Call) -> bool:
    """Whether a module is made inside another, or is named as one whose output goes to no loss."""
    owner = s.around(making, ast.ClassDef)
    is_in_module = isinstance(owner, ast.ClassDef) and any("Module" in ast.unparse(it) for it in owner.bases)
    return is_in_module or bool(re.match(PARTS, s.code.get(s.parents[making], ""), re.IGNORECASE))


def models(s: Script, rest: list[Script]) -> Iterator[ast.ClassDef]:
    """The classes that another file makes, itself or through a function of this one, but not as a layer."""
    definitions = [node for node in s.tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    for model in (node for node in definitions if isinstance(node, ast.ClassDef)):
        making = rf"([\w.]+\.)?{model.name}\(.*"
        makers = [node for node in definitions if s.find(ast.Call, making, node)]
        names = [model.name] + [node.name for node in makers if s.find(ast.Return, ".*", node)]
        pattern = rf"([\w.]+\.)?({'|'.join(names)})\(.*"
        is_part = [is_a_part(it, call) for it in rest for call in it.find(ast.Call, pattern)]
        if (
            is_part
            and not any(is_part)
            and not any(s.around(it, ast.ClassDef) for it in s.find(ast.Call, making))
        ):
            yield model


def outputs(s: Script, model: ast.ClassDef) -> list[ast.expr]:
    """What `forward` returns, or the first of several results."""
    returns = [n for n in s.find(ast.Return, ".*", model) if getattr(s.scope(n), "name", "") == "forward"]
    return [n.value.elts[0] if isinstance(n.value, ast.Tuple) else n.value for n in returns if n.value]


@seeds("softmax-before-cross-entropy")
def end_model_in_softmax(s: Script, rest: list[Script]) -> Iterator[Edits]:
    if any_has(rest, CROSS_ENTROPY) and not s.has(CROSS_ENTROPY):
        for model in models(s, rest):
            values = outputs(s, model)
            if values and not any(re.search(r"\b(result|dict)\b|\{", ast.unparse(it)) for it in values):
                yield [(value, f"torch.softmax({ast.unparse(value)}, dim=1)") for value in values]


@seeds("softmax-before-nll-loss")
def drop_logarithm(s: Script, rest: list[Script]) -> Iterator[Edits]:
    if any_has(rest, r"\S*(nll_loss|NLLLoss)\(.*"):
        for model in models(s, rest):
            if calls := s.find(ast.Call, r"(F\.log_softmax|nn\.LogSoftmax)\(.*", model):
                yield [(call.func, re.sub("log_|Log", "", ast.unparse(call.func))) for call in calls]


@seeds("sigmoid-before-bce-with-logits")
def end_model_in_sigmoid(s: Script, rest: list[Script]) -> Iterator[Edits]:
    if any_has(rest, r"\S*(BCEWithLogitsLoss|binary_cross_entropy_with_logits)\(.*"):
        for model in models(s, rest):
            if values := outputs(s, model):
                yield [(value, f"torch.sigmoid({ast.unparse(value)})") for value in values]


@seeds("validation-without-eval")
def drop_eval(s: Script, rest: list[Script]) -> Iterator[Edits]:
    has_layer = any(it.has(r"\S*nn\.(Dropout|BatchNorm).*") and any(models(it, [s, *rest])) for it in rest)
    evals = s.find(ast.Expr, r"\S+\.eval\(\)")
    names = [getattr(s.scope(it), "name", "") for it in evals]
    names += [ast.unparse(n.iter) for it in evals for n in ast.walk(s.scope(it)) if isinstance(n, ast.For)]
    if has_layer and any(re.search("val|test|dev", name) for name in names):
        yield [(node, "pass") for node in evals]


@seeds("eval-mode-never-undone")
def drop_train(s: Script, rest: list[Script]) -> Iterator[Edits]:
    for node in s.find(ast.Expr, r"\S+\.train\(\)"):
        is_split = is_called(s.scope(node), rest) or not s.has(r"\S+\.eval\(\)")
        if is_split and any_has([s, *rest], r"\S+\.eval\(\)") and s.find(ast.Expr, BACKWARD, s.scope(node)):
            yield [(twin, "pass") for twin in s.find(ast.Expr, re.escape(s.code[node]))]


@seeds("missing-zero-grad")
def drop_zero_grad(s: Script, rest: list[Script]) -> Iterator[Edits]:
    for node in s.find(ast.Expr, r"\S+\.zero_grad\(.*\)"):
        if is_called(s.scope(node), rest) and s.find(ast.Expr, STEP, s.scope(node)):
            yield [(twin, "pass") for twin in s.find(ast.Expr, re.escape(s.code[node]), s.scope(node))]


@seeds("scheduler-stepped-too-early")
def step_scheduler_first(s: Script, rest: list[Script]) -> Iterator[Edits]:
    if any_has(rest, STEP) and not s.has(STEP):
        for node in s.find(ast.Expr, r"\S*sched\S*\.step\(\)"):
            loop = s.around(node, LOOPS)
            if isinstance(loop, LOOPS) and node not in ast.walk(first := loop.body[0]):
                yield [(first, f"{s.code[node]}\n{ast.unparse(first)}"), (node, "pass")]


@seeds("sampler-without-set-epoch")
def drop_set_epoch(s: Script, rest: list[Script]) -> Iterator[Edits]:
    sampler = r"\S*DistributedSampler\(.*"
    is_split = not (s.has(sampler) and s.has(BACKWARD))
    if (calls := s.find(ast.Expr, r"\S+\.set_epoch\(.*")) and is_split and any_has([s, *rest], sampler):
        yield [(node, "pass") for node in calls]


@seeds("collective-on-one-rank")
def guard_helper(s: Script, rest: list[Script]) -> Iterator[Edits]:
    for other in rest:
        for helper in (it for it in other.tree.body if isinstance(it, ast.FunctionDef)):
            if other.find(ast.Call, COLLECTIVE, helper):
                calling = rf"([\w, ]+ = )?(\w+\.)?{helper.name}\(.*"
                for node in [*s.find(ast.Expr, calling), *s.find(ast.Assign, calling)]:
                    yield [(node, f"if torch.distributed.get_rank() == 0: {s.code[node]}")]


@seeds("layers-in-plain-container")
def unwrap_module_list(s: Script, rest: list[Script]) -> Iterator[Edits]:
    classes = [node for it in rest for node in it.tree.body if isinstance(node, ast.ClassDef)]
    for node in s.find(ast.Assign, r"self\.\w+ = (torch\.)?nn\.ModuleList\(.+\)"):
        if isinstance(node.value, ast.Call) and any(f"{it.name}(" in s.code[node] for it in classes):
            yield [(node.value, ast.unparse(node.value.args[0]))]


def imported(path: Path, scripts: dict[Path, Script]) -> Iterator[Path]:
    for node in ast.walk(scripts[path].tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = getattr(node, "module", None) or ""
            level = getattr(node, "level", 0)
            for name in [base, *(f"{base}.{alias.name}" for alias in node.names)]:
                folders = [path.parents[level - 1]] if level else path.parents
                stems = [folder.joinpath(*name.split(".")) for folder in folders if name or level]
                candidates = [it for stem in stems for it in (stem / "__init__.py", Path(f"{stem}.py"))]
                yield from [it for it in candidates if it in scripts][:1]


def programs(scripts: dict[Path, Script]) -> list[list[Path]]:
    """Each file that nothing imports, with all that it imports, if they train."""
    imports = {path: list(imported(path, scripts)) for path in scripts}
    found = []
    for main in sorted(set(scripts).difference(*imports.values())):
        files = [main]
        for file in files:
            files += [other for other in dict.fromkeys(imports[file]) if other not in files]
        if any_has([scripts[file] for file in files], BACKWARD):
            found.append(files)
    return found


def count(binary: str, project: Path, files: list[Path], card: str) -> int:
    command = [binary, "check", "--format", "json", *map(str, files)]
    findings = json.loads(subprocess.check_output(command, cwd=project, stderr=subprocess.DEVNULL))[
        "findings"
    ]
    return sum(finding["card"] == card for finding in findings)


def sites(seeder: Seeder, scripts: dict[Path, Script], trainings: list[list[Path]]) -> list[Site]:
    """One site in each of a few files, drawn with a fixed random seed."""
    by_text: dict[str, Site] = {}
    for files in trainings:
        for path in files:
            script = scripts[path]
            if script.text in by_text:
                continue
            if choices := list(seeder(script, [scripts[it] for it in files if it != path])):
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
        for path, files, edits in sites(seeder, scripts, trainings):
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
