"""Runs each program of tests/fixes.toml in PyTorch before and after `check --fix`, and compares the results.

Usage: prove_fixes.py BINARY

The Python that runs this script has to have PyTorch.
"""

import runpy
import subprocess
import sys
import tempfile
import tomllib
import warnings
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).resolve().parent.parent / "tests" / "fixes.toml"


def write(folder: Path, files: dict[str, str], own_mark: str) -> None:
    """Writes the lines that have this mark or none."""
    folder.mkdir(parents=True)
    for name, code in files.items():
        lines = [line.removeprefix(own_mark) for line in code.splitlines(keepends=True)]
        (folder / name).write_text("".join(line for line in lines if not line.startswith(("+", "-"))))


def code_in(folder: Path) -> list[str]:
    return [path.read_text() for path in sorted(folder.glob("*.py"))]


def outcome(folder: Path) -> str:
    """The model's weights and the variable `result`, after running the folder's main.py."""
    sys.path.insert(0, str(folder))
    try:
        variables = runpy.run_path(str(folder / "main.py"))
    finally:
        sys.path.pop(0)
        for path in folder.glob("*.py"):
            sys.modules.pop(path.stem, None)
    values = [*variables["model"].state_dict().values(), variables["result"]]
    return repr([value.tolist() if hasattr(value, "tolist") else value for value in values])


def fault(binary: str, scratch: Path, prelude: str, program: dict[str, Any]) -> str | None:
    """What the fix does that it should not, if anything."""
    files = {"main.py": prelude + program["code"], **program.get("files", {})}
    before, after, right = scratch / "before", scratch / "after", scratch / "right"
    write(before, files, "-")
    write(after, files, "-")
    write(right, files, "+")
    subprocess.run([binary, "check", "--fix"], cwd=after, check=True, capture_output=True)
    is_same = outcome(after) == outcome(before)
    match program["expect"]:
        case "corrected" if is_same:
            return "the results are as before"
        case "corrected":
            return None if outcome(after) == outcome(right) else "the results are not the right program's"
        case "equal" if code_in(after) == code_in(before):
            return "nothing was fixed"
        case _:
            return None if is_same else "the results have changed"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    binary = str(Path(sys.argv[1]).resolve())
    programs = tomllib.loads(PROGRAMS.read_text())
    prelude = programs.pop("prelude")
    # PyTorch warns of some of the mistakes.
    warnings.simplefilter("ignore")
    faults = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, program in programs.items():
            if found := fault(binary, Path(scratch, name), prelude, program):
                print(f"{name}: {found}")
                faults += 1
    print(f"{len(programs) - faults} of {len(programs)} programs behave as they should after the fix")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
