"""Run each card's reproduction in real PyTorch and check what torchmedic makes of its output.

reproduce.py BINARY [--show] [--edited] [CARD_ID...]
"""

import argparse
import ast
import contextlib
import importlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
REPRODUCTIONS = CORPUS / "reproductions"
TIMEOUT_SECONDS = 300
# Importing these takes longer than most reproductions do, so it is done once, before forking.
TORCH_MODULES = ["torch", "torch._dynamo"]
LIBRARY_MODULES = ["_transformers", "_lightning", "_diffusers", "_hydra", "peft", "trl.trainer.sft_trainer"]
LIBRARY_AREAS = ["libraries", "training"]


class Scanner(NamedTuple):
    binary: Path
    card_folders: list[str]


def become(module: str, function: str, log: Path) -> NoReturn:
    os.setsid()
    os.chdir(log.parent)
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    status = 0
    try:
        getattr(importlib.import_module(module), function)()
    except SystemExit as stop:
        status = 1 if stop.code else 0
    except BaseException:  # noqa: BLE001
        # PyTorch replaces this hook to put the rank before each line.
        sys.excepthook(*sys.exc_info())
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def run(module: str, function: str) -> tuple[bool, bytes]:
    """Fork, so that PyTorch is imported once for all the reproductions."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "output.log")
        sys.stdout.flush()
        if (child := os.fork()) == 0:
            become(module, function, log)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (ended := os.waitpid(child, os.WNOHANG))[0] == 0 and time.monotonic() < deadline:
            time.sleep(0.01)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        return ended == (child, 0), log.read_bytes()


def findings_of(scanner: Scanner, log: bytes) -> list[dict[str, Any]]:
    """Most severe first."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "torchmedic.toml").write_text(f"card_folders = {json.dumps(scanner.card_folders)}")
        scan = subprocess.run(
            [scanner.binary, "scan", "--format", "json", "-"],
            input=log,
            stdout=subprocess.PIPE,
            cwd=home,
            env={**os.environ, "TORCHMEDIC_HOME": home},
            check=False,
        )
    return sorted(json.loads(scan.stdout)["findings"], key=lambda finding: finding["severity"] != "error")


def selected_cards(findings: list[dict[str, Any]]) -> list[str]:
    if sum(finding["severity"] == "error" for finding in findings) > 1:
        return ["several errors", *(str(finding["card"]) for finding in findings)]
    return [finding["card"] if finding["match"] == "exact" else "no card" for finding in findings]


def check(scanner: Scanner, card: str) -> tuple[list[str], str]:
    """What is wrong with a card's reproduction, and all that it printed."""
    module = card.replace("-", "_")
    source = (REPRODUCTIONS / f"{module}.py").read_text(encoding="utf-8")
    expected_advice = advice_expected_by(source)
    problems = []
    output = b""
    for form in re.findall(r"^def fails(\w*)\(", source, re.MULTILINE):
        _, failure = run(module, f"fails{form}")
        succeeded, success = run(module, f"fixed{form}")
        output += failure + success
        findings = findings_of(scanner, failure)
        if (cards := selected_cards(findings))[:1] != [card]:
            problems.append(f"fails{form}() selects {cards}")
        elif expected_advice.get(f"fails{form}", "") not in findings[0]["advice"]:
            problems.append(f"fails{form}() gets this advice: {findings[0]['advice']}")
        if not succeeded:
            problems.append(f"fixed{form}() did not succeed")
        if cards := selected_cards(findings_of(scanner, success)):
            problems.append(f"fixed{form}() selects {cards}")
    return problems, output.decode(errors="replace")


def advice_expected_by(source: str) -> dict[str, str]:
    """A reproduction's `ADVICE`. It is not imported here, since that could change the ones after it."""
    table = re.search(r"^ADVICE = (\{.*?\})$", source, re.MULTILINE | re.DOTALL)
    return ast.literal_eval(table[1]) if table else {}


def count_failures(scanner: Scanner, cards: list[str], modules: list[str], *, show: bool) -> int:
    """Check the cards' reproductions, with these modules imported for them."""
    if not cards:
        return 0
    for module in modules:
        importlib.import_module(module)
    failed = 0
    for card in cards:
        problems, output = check(scanner, card)
        if problems or show:
            print(f"--- {card}: {'; '.join(problems) or 'ok'}\n{output}")
        failed += bool(problems)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("cards", nargs="*")
    parser.add_argument("--show", action="store_true", help="print every program's output")
    parser.add_argument(
        "--edited", action="store_true", help="read corpus/cards, not the cards in the binary"
    )
    arguments = parser.parse_intermixed_args()

    cards = arguments.cards or sorted(path.stem.replace("_", "-") for path in REPRODUCTIONS.glob("[!_]*.py"))
    need_libraries = {path.stem for area in LIBRARY_AREAS for path in (CORPUS / "cards" / area).iterdir()}
    library_cards = [card for card in cards if card in need_libraries]
    torch_cards = [card for card in cards if card not in library_cards]

    scanner = Scanner(arguments.binary.resolve(), [str(CORPUS / "cards")] if arguments.edited else [])
    with tempfile.TemporaryDirectory() as scratch:
        # Python writes bytecode beside what it imports, and any new file in the corpus rebuilds the binary.
        sys.path.insert(0, str(shutil.copytree(REPRODUCTIONS, Path(scratch, "reproductions"))))
        os.environ.update(OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="", HF_HUB_OFFLINE="1", HF_HOME=scratch)
        print("PyTorch", importlib.import_module("torch").__version__)
        # The libraries come last, because importing them changes how PyTorch warns and logs.
        failed = count_failures(scanner, torch_cards, TORCH_MODULES, show=arguments.show)
        failed += count_failures(scanner, library_cards, LIBRARY_MODULES, show=arguments.show)
    print(f"reproductions: {len(cards) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
