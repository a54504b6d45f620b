"""Seeds one mistake at a time into copies of real scripts, and counts how many `check` finds.

Usage: seed_pitfalls.py BINARY FOLDER [--misses]

Sites are picked by their spelling alone, with no regard to what the checks can follow. Each kind of
seed is planted once per file, at a site drawn with a fixed random seed. A seed is found when the
copy has more findings of its card than the original.
"""

import ast
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

T = TypeVar("T", bound=ast.AST)
Edits = list[tuple[ast.AST, str]]
Seeder = Callable[["Script"], Iterator[Edits]]
SEEDERS: list[tuple[str, Seeder]] = []
NO_DECORATOR = "REMOVE_THIS_LINE"
LOOPS = (ast.For, ast.While)
STEP = r"(\S*opt\S*\.step\(\)|\S*scaler\.step\(\S+\))"
BACKWARD = r".*\.backward\(.*\)"


class Script:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = ast.parse(text)
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        kinds = (ast.Call, ast.Expr, ast.Assign, ast.AugAssign, ast.Return)
        self.code: dict[ast.AST, str] = {n: ast.unparse(n) for n in self.parents if isinstance(n, kinds)}
        self.answers: dict[str, list[ast.Call]] = {}

    def find(self, kind: type[T], pattern: str, within: ast.AST | None = None) -> list[T]:
        nodes = ast.walk(within) if within else self.code
        matches = re.compile(pattern, re.DOTALL).fullmatch
        return [n for n in nodes if isinstance(n, kind) and matches(self.code[n])]

    def around(self, node: ast.AST, kinds: type | tuple[type, ...]) -> ast.AST | None:
        while node in self.parents:
            node = self.parents[node]
            if isinstance(node, kinds):
                return node
        return None

    def scope(self, node: ast.AST) -> ast.AST:
        return self.around(node, ast.FunctionDef) or self.tree

    def calls(self, pattern: str) -> list[ast.Call]:
        if pattern not in self.answers:
            self.answers[pattern] = self.find(ast.Call, pattern)
        return self.answers[pattern]

    def has(self, pattern: str) -> bool:
        return bool(self.calls(pattern))

    def edited(self, edits: Edits) -> str:
        """The script with each node's text replaced. A line break in a replacement keeps the indent."""
        data = self.text.encode()
        lines = data.splitlines(keepends=True)
        for node, new in sorted(edits, key=lambda edit: vars(edit[0])["lineno"], reverse=True):
            at = vars(node)
            start = sum(map(len, lines[: at["lineno"] - 1])) + at["col_offset"]
            end = sum(map(len, lines[: at["end_lineno"] - 1])) + at["end_col_offset"]
            indent = lines[at["lineno"] - 1][: at["col_offset"]]
            data = data[:start] + new.encode().replace(b"\n", b"\n" + indent) + data[end:]
        return "import os, time, torch\n" + data.decode()


def seeds(card: str) -> Callable[[Seeder], None]:
    return lambda seeder: SEEDERS.append((card, seeder))


@seeds("loss-kept-with-graph")
def drop_item(s: Script) -> Iterator[Edits]:
    for node in [*s.find(ast.AugAssign, r".* \+= .*"), *s.find(ast.Expr, r".*\.append\(.*")]:
        loop = s.around(node, LOOPS)
        for item in s.find(ast.Call, r"\w+\.item\(\)", node):
            name = s.code[item].removesuffix(".item()")
            if loop and s.find(ast.Expr, rf"(.*\()?{name}\)?\.backward\(\)", loop):
                yield [(item, name)]


@seeds("missing-zero-grad")
def drop_zero_grad(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Expr, r"\S+\.zero_grad\(.*\)"):
        if s.find(ast.Expr, STEP, s.scope(node)):
            yield [(twin, "pass") for twin in s.find(ast.Expr, re.escape(s.code[node]), s.scope(node))]


@seeds("zero-grad-before-step")
def move_zero_grad(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Expr, r"\S+\.zero_grad\(.*\)"):
        name = re.escape(s.code[node].split(".zero_grad")[0])
        for step in s.find(ast.Expr, rf"{name}\.step\(\)|\S+\.step\({name}\)", s.parents[node])[:1]:
            yield [(node, "pass"), (step, f"{s.code[node]}\n{s.code[step]}")]


@seeds("step-without-backward")
def drop_backward(s: Script) -> Iterator[Edits]:
    for step in s.find(ast.Expr, STEP):
        if passes := s.find(ast.Expr, BACKWARD, s.around(step, LOOPS) or s.scope(step)):
            yield [(node, "pass") for node in passes]


@seeds("loss-cut-from-graph")
def rewrap_loss(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Expr, r"\w+\.backward\(\)"):
        name = s.code[node].split(".")[0]
        for copy in (f"torch.tensor({name}.item(), requires_grad=True)", f"{name}.detach().requires_grad_()"):
            yield [(node, f"{name} = {copy}\n{s.code[node]}")]


@seeds("timing-without-synchronize")
def time_forward(s: Script) -> Iterator[Edits]:
    if "cuda" in s.text and s.has(r".*(model|net).*\.(cuda|to)\(.*"):
        for node in s.find(ast.Assign, r"\w+ = (model|net)\(\w+\)"):
            yield [(node, f"tick = time.time()\n{s.code[node]}\nprint(time.time() - tick)")]


@seeds("empty-cache-in-loop")
def empty_cache(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Expr, STEP):
        if isinstance(s.parents[node], LOOPS):
            yield [(node, f"{s.code[node]}\ntorch.cuda.empty_cache()")]


@seeds("tensor-move-discarded")
def drop_assignment(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Assign, r"(\w+) = \1\.(to|cuda)\(.*\)"):
        name = ast.unparse(node.targets[0])
        if not s.has(rf"{name}(\(|\.(parameters|eval|train)\().*") and not re.search("model|net|crit", name):
            yield [(node, ast.unparse(node.value))]


@seeds("parameter-moved-after-wrapping")
def move_parameter(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Assign, r"\S+ = (torch\.)?(nn\.)?Parameter\(.*\)"):
        if "requires_grad=False" not in s.code[node]:
            yield [(node, f"{s.code[node]}.cuda()")]


@seeds("layers-in-plain-container")
def unwrap_module_list(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Assign, r"self\.\w+ = (torch\.)?nn\.ModuleList\(.*\)"):
        assert isinstance(node.value, ast.Call)
        yield [(node.value, ast.unparse(node.value.args[0]) if node.value.args else "[]")]


@seeds("layer-created-in-forward")
def inline_layer(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Assign, r"self\.\w+ = (torch\.)?nn\.(Linear|Conv\dd)\(.*\)"):
        for call in s.find(ast.Call, rf"{ast.unparse(node.targets[0])}\(.*", s.around(node, ast.ClassDef)):
            if getattr(s.scope(call), "name", "") == "forward":
                yield [(call.func, ast.unparse(node.value))]


@seeds("missing-super-init")
def drop_super_init(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Expr, r"super\(.*\)\.__init__\(\)"):
        owner = s.around(node, ast.ClassDef)
        if isinstance(owner, ast.ClassDef) and any(ast.unparse(b).endswith("nn.Module") for b in owner.bases):
            yield [(node, "pass")]


@seeds("softmax-before-cross-entropy")
def add_softmax(s: Script) -> Iterator[Edits]:
    names = [
        re.escape(ast.unparse(n.targets[0])) for n in s.find(ast.Assign, r"\S+ = \S*CrossEntropyLoss\(.*")
    ]
    for call in s.find(ast.Call, rf"({'|'.join([*names, 'F[.]cross_entropy'])})\(.*"):
        if len(call.args) > 1:
            yield [(call.args[0], f"torch.softmax({ast.unparse(call.args[0])}, dim=1)")]


@seeds("softmax-before-cross-entropy")
def end_model_in_softmax(s: Script) -> Iterator[Edits]:
    if s.has(r"\S*(CrossEntropyLoss|cross_entropy)\(.*") and s.has(BACKWARD):
        returns = [n for n in s.find(ast.Return, ".*") if getattr(s.scope(n), "name", "") == "forward"]
        if len(returns) == 1 and (value := returns[0].value) and not isinstance(value, ast.Tuple):
            yield [(value, f"torch.softmax({ast.unparse(value)}, dim=1)")]


@seeds("sigmoid-before-bce-with-logits")
def swap_bce(s: Script) -> Iterator[Edits]:
    if s.has(r"\S*[sS]igmoid\(.*"):
        for call in s.find(ast.Call, r"\S*nn\.BCELoss\([^()]*\)"):
            yield [(call.func, "torch.nn.BCEWithLogitsLoss")]
        for call in s.find(ast.Call, r"F\.binary_cross_entropy\(.*"):
            yield [(call.func, "F.binary_cross_entropy_with_logits")]


@seeds("softmax-before-nll-loss")
def drop_logarithm(s: Script) -> Iterator[Edits]:
    calls = s.find(ast.Call, r"(F\.log_softmax|nn\.LogSoftmax)\(.*")
    if calls and s.has(r"\S*(nll_loss|NLLLoss)\(.*"):
        yield [(call.func, re.sub("log_|Log", "", ast.unparse(call.func))) for call in calls]


@seeds("dropout-ignores-eval")
def functional_dropout(s: Script) -> Iterator[Edits]:
    for call in s.find(ast.Call, r"(self\.dropout\d?|F\.dropout)\(.*"):
        if call.args:
            yield [(call, f"torch.nn.functional.dropout({ast.unparse(call.args[0])}, 0.5)")]


@seeds("evaluation-with-gradients")
def drop_no_grad(s: Script) -> Iterator[Edits]:
    for call in s.find(ast.Call, r"torch\.(no_grad|inference_mode)\(\)"):
        block = s.around(call, (ast.With, ast.FunctionDef))
        has_loop = block and any(isinstance(n, ast.For) for n in ast.walk(block))
        if has_loop and s.find(ast.Expr, r"\S+\.eval\(\)", s.scope(call)):
            if isinstance(block, ast.With) and len(block.items) == 1:
                yield [(block, "\n".join(ast.unparse(statement) for statement in block.body))]
            elif isinstance(block, ast.FunctionDef):
                yield [(call, NO_DECORATOR)]


@seeds("eval-mode-never-undone")
def drop_train(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Expr, r"\S+\.train\(\)"):
        is_repeated = s.around(node, (*LOOPS, ast.FunctionDef))
        if is_repeated and s.has(r"\S+\.eval\(\)") and s.has(BACKWARD):
            yield [(twin, "pass") for twin in s.find(ast.Expr, re.escape(s.code[node]))]


@seeds("scheduler-stepped-too-early")
def step_scheduler_first(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Expr, r"\S*sched\S*\.step\(\)"):
        loop = s.around(node, LOOPS)
        if isinstance(loop, LOOPS) and (first := loop.body[0]) is not node and node not in ast.walk(first):
            yield [(first, f"{s.code[node]}\n{ast.unparse(first)}"), (node, "pass")]


@seeds("clipping-scaled-gradients")
def clip_scaled(s: Script) -> Iterator[Edits]:
    if unscaling := s.find(ast.Expr, r"\S+\.unscale_\(.*"):
        yield [(node, "pass") for node in unscaling]
    else:
        for node in s.find(ast.Expr, r"\S*scaler\.step\(\S+\)"):
            yield [(node, f"torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)\n{s.code[node]}")]


@seeds("visible-devices-set-too-late")
def set_devices_late(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Assign, r".*torch\.cuda\.is_available\(\).*"):
        yield [(node, f"{s.code[node]}\nos.environ['CUDA_VISIBLE_DEVICES'] = '1'")]


@seeds("sampler-without-set-epoch")
def drop_set_epoch(s: Script) -> Iterator[Edits]:
    if (calls := s.find(ast.Expr, r"\S+\.set_epoch\(.*")) and s.has(r"\S*DistributedSampler\(.*"):
        yield [(node, "pass") for node in calls]


@seeds("collective-on-one-rank")
def guard_collective(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Expr, r"(dist|torch\.distributed)\.(all_reduce|all_gather|barrier|broadcast)\(.*"):
        yield [(node, f"if torch.distributed.get_rank() == 0: {s.code[node]}")]


@seeds("clipping-before-backward")
def clip_first(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Expr, BACKWARD):
        if len(s.find(ast.Expr, BACKWARD, s.scope(node))) == 1 and s.find(ast.Expr, STEP, s.scope(node)):
            clips = [(it, "pass") for it in s.find(ast.Expr, r"\S*clip_grad.*", s.scope(node))]
            yield [(node, f"torch.nn.utils.clip_grad_norm_(model.parameters(), 1)\n{s.code[node]}"), *clips]


@seeds("layer-replaced-after-optimizer")
def replace_head(s: Script) -> Iterator[Edits]:
    for node in s.find(ast.Assign, r"\w+ = \S*optim\.\w+\(\w+\.parameters\(\).*"):
        model = s.code[node].split("(")[1].removesuffix(".parameters")
        yield [(node, f"{s.code[node]}\n{model}.head = torch.nn.Linear(2, 2)")]


@seeds("state-dict-kept-without-copy")
def keep_best(s: Script) -> Iterator[Edits]:
    for loop in ast.walk(s.tree):
        if isinstance(loop, ast.For) and ast.unparse(loop.target) == "epoch" and s.has(BACKWARD):
            keeping = "\n    if improved: kept = model.state_dict()\nmodel.load_state_dict(kept)"
            yield [(loop, ast.unparse(loop) + keeping)]


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    binary, folder, *options = sys.argv[1:]
    planted = []
    with tempfile.TemporaryDirectory() as scratch:
        seen = set()
        for number, path in enumerate(sorted(Path(folder).rglob("*.py"))):
            try:
                script = Script(path.read_text(encoding="utf-8-sig"))
            except (SyntaxError, UnicodeDecodeError):
                continue
            if script.text in seen or not re.search(r"^(import|from) torch\b", script.text, re.MULTILINE):
                continue
            seen.add(script.text)
            original = Path(scratch, f"{number}.py")
            original.write_text(script.edited([]))
            for index, (card, seeder) in enumerate(SEEDERS):
                if sites := list(seeder(script)):
                    edits = random.Random(len(script.text)).choice(sites)
                    copy = Path(scratch, f"{number}-{index}.py")
                    copy.write_text(re.sub(rf".*@{NO_DECORATOR}\n", "", script.edited(edits)))
                    planted.append((card, original.name, copy.name, f"{path}:{vars(edits[0][0])['lineno']}"))
        run = subprocess.run(
            [binary, "check", "--format", "json", scratch], check=True, capture_output=True, text=True
        )
    counts = Counter((Path(it["path"]).name, it["card"]) for it in json.loads(run.stdout)["findings"])
    total = Counter(card for card, *_ in planted)
    missed = [
        (card, site) for card, before, after, site in planted if counts[after, card] <= counts[before, card]
    ]
    for card, count in sorted(total.items()):
        places = [site for other, site in missed if other == card]
        print(f"{card:34}{count - len(places):4} of {count}")
        if "--misses" in options:
            print("".join(f"    {site}\n" for site in places), end="")
    print(f"found {len(planted) - len(missed)} of {len(planted)}: {1 - len(missed) / len(planted):.1%}")


if __name__ == "__main__":
    main()
