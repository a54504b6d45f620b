"""Runs each program of tests/repairs.toml in PyTorch, applies the editor's quick fix, and runs it again.

Usage: prove_repairs.py BINARY

The Python that runs this script has to have PyTorch and transformers.
"""

import importlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
import tomllib
import traceback
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

PROGRAMS = Path(__file__).resolve().parent.parent / "tests" / "repairs.toml"


def run(folder: Path) -> str:
    """The traceback of the folder's main.py, or nothing if it succeeds. Forking spares importing torch again."""
    log = folder / "output"
    if (child := os.fork()) == 0:
        os.chdir(folder)
        sys.path.insert(0, str(folder))
        sys.dont_write_bytecode = True
        with log.open("w") as output:
            try:
                runpy.run_path(str(folder / "main.py"), run_name="__main__")
            except (ImportError, RuntimeError, TypeError, ValueError) as error:
                frames = error.__traceback__
                traceback.print_exception(error.with_traceback(frames and frames.tb_next), file=output)
        os._exit(0)
    _, status = os.waitpid(child, 0)
    return log.read_text() or ("" if status == 0 else f"it ended with status {status}")


class Server:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout

    def send(self, method: str, params: dict[str, Any], **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self.send(method, params, id=1)
        while True:
            length = int(self.output.readline().split(b":")[1])
            message = json.loads(self.output.read(len(b"\r\n") + length))
            if "method" not in message:
                return message["result"]


def first_quick_fix(binary: str, folder: Path, output: str) -> tuple[dict[str, Any], str]:
    """The first code action on the marked line, and the advice."""
    environment = {**os.environ, "TORCHMEDIC_HOME": str(folder / ".data")}
    pipe = subprocess.PIPE
    with subprocess.Popen([binary, "lsp"], stdin=pipe, stdout=pipe, env=environment) as process:
        server = Server(process)
        actions = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}}
        capabilities = {"textDocument": {"codeAction": actions}}
        server.request("initialize", {"capabilities": capabilities, "rootUri": folder.as_uri()})
        server.send("initialized", {})
        server.send("torchmedic/streamStart", {"id": "1", "command": "python main.py", "cwd": str(folder)})
        server.send("torchmedic/streamAppend", {"id": "1", "text": output})
        failure = server.request("torchmedic/status", {})["failures"][0]
        line = failure["location"]
        place = {"textDocument": {"uri": line["uri"]}, "range": line["range"], "context": {"diagnostics": []}}
        return server.request("textDocument/codeAction", place)[0], failure["advice"]


def apply(changes: dict[str, list[dict[str, Any]]]) -> None:
    for uri, edits in changes.items():
        file = Path(unquote(urlparse(uri).path))
        text = file.read_text()
        lines = text.splitlines(keepends=True)
        for edit in reversed(edits):
            ends = (edit["range"]["start"], edit["range"]["end"])
            start, end = (len("".join(lines[: place["line"]])) + place["character"] for place in ends)
            text = text[:start] + edit["newText"] + text[end:]
        file.write_text(text)


def fault(binary: str, folder: Path, prelude: str, program: dict[str, Any]) -> str | None:
    for name, code in {"main.py": prelude + program["code"], **program.get("files", {})}.items():
        (folder / name).write_text(code)
    crash = run(folder)
    if not crash:
        return "it does not crash"
    action, advice = first_quick_fix(binary, folder, crash)
    if "edit" not in action:
        return f"there is no quick fix for\n{crash}"
    if program.get("named", "") not in advice:
        return f"the advice does not name the layer:\n{advice}"
    apply(action["edit"]["changes"])
    if not any(program["repaired"] in file.read_text() for file in folder.glob("*.py")):
        return f"the edit is {action['edit']}"
    return run(folder) or None


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for module in ("torch", "transformers.training_args"):
        importlib.import_module(module)
    programs = tomllib.loads(PROGRAMS.read_text())
    prelude = programs.pop("prelude")
    failed = 0
    for name, program in programs.items():
        with tempfile.TemporaryDirectory() as folder:
            if problem := fault(str(Path(sys.argv[1]).resolve()), Path(folder).resolve(), prelude, program):
                print(f"{name}: {problem}", flush=True)
                failed += 1
    print(f"repairs: {len(programs) - failed} of {len(programs)} crashes ended by their quick fix")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
