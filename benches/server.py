"""Measures the language server as an editor meets it.

    python3 benches/server.py target/release/torchmedic [DATA_FOLDER]

DATA_FOLDER holds stored threads, as `torchmedic import` leaves them. The idle row needs Linux.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SCRIPT = "import torch\n\ndef step(features):\n    return head(features)\n"
WARNING = (
    "/env/site-packages/torch/nn/functional.py:1960: UserWarning: Implicit dimension choice for softmax has "
    "been deprecated. Change the call to include dim=X as an argument.\n  return softmax(x)\n"
)


def failure(width: int) -> str:
    """Four lines. Each width gives a message that the server has not looked up before."""
    return (
        'Traceback (most recent call last):\n  File "train.py", line 4, in step\n    return head(features)\n'
        f"RuntimeError: mat1 and mat2 shapes cannot be multiplied (32x{width} and 1600x120)\n"
    )


def healthy_log(size: int) -> str:
    """A warning, then progress bars, rank prefixes, NCCL INFO and "validation error" every 50 lines."""
    lines, length = [WARNING], 0
    while length < size:
        step = len(lines)
        if step % 50 == 0:
            line = f"[rank0]: epoch {step // 5000} validation error 0.{step % 997:03}\n"
        elif step % 7 == 0:
            line = (
                f"node1:4242:4242 [{step % 8}] NCCL INFO Channel {step % 32:02} : 0[0] -> 1[1] via P2P/IPC\n"
            )
        elif step % 3 == 0:
            line = f"Epoch 1: {step % 100}%|█████     | {step}/500000 [01:02<03:04, 8.12it/s, loss=0.412]\n"
        else:
            line = f"[rank{step % 8}]: step {step} loss 0.{step % 9973:04} lr 3.0e-04 tokens/s 181220\n"
        lines.append(line)
        length += len(line.encode())
    return "".join(lines)


class Editor:
    def __init__(self, server: subprocess.Popen[bytes], folder: Path) -> None:
        assert server.stdin and server.stdout
        self.pid, self.input, self.output, self.folder = server.pid, server.stdin, server.stdout, folder
        self.number = 0
        self.unread: list[Json] = []
        options = {"client": {"notifications": True}}
        params = {"capabilities": {}, "rootUri": folder.as_uri(), "initializationOptions": options}
        self.request("initialize", params)
        self.send("initialized", {})

    def send(self, method: str, params: Json, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def wait(self, is_it: Callable[[Json], bool]) -> Json:
        """The first message that fits. Those before it are dropped, unless `request` passed them."""
        while True:
            message = self.unread.pop(0) if self.unread else self.read()
            if is_it(message):
                return message

    def read(self) -> Json:
        length = int(self.output.readline().split(b":")[1])
        message: Json = json.loads(self.output.read(len(b"\r\n") + length))
        return message

    def request(self, method: str, params: Json) -> Any:
        self.number += 1
        self.send(method, params, id=self.number)
        while True:
            message = self.read()
            if message.get("id") == self.number:
                return message["result"]
            self.unread.append(message)

    def uri(self, name: str) -> str:
        return (self.folder / name).as_uri()

    def open(self, name: str, text: str) -> None:
        document = {"uri": self.uri(name), "languageId": "", "version": 0, "text": text}
        self.send("textDocument/didOpen", {"textDocument": document})

    def insert(self, name: str, version: int, line: int, text: str) -> None:
        place = {"line": line, "character": 0}
        changes = [{"range": {"start": place, "end": place}, "text": text}]
        document = {"uri": self.uri(name), "version": version}
        self.send("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def hover(self, name: str, line: int) -> None:
        params = {"textDocument": {"uri": self.uri(name)}, "position": {"line": line, "character": 5}}
        assert self.request("textDocument/hover", params), "no card"

    def diagnostics(self, name: str, version: int | None = None, present: bool = True) -> None:
        def fits(params: Json) -> bool:
            is_current = params.get("uri") == self.uri(name) and params.get("version") == version
            return is_current and bool(params["diagnostics"]) == present

        self.wait(lambda message: fits(message.get("params", {})))

    def follows(self, logs: int) -> None:
        self.wait(lambda message: message.get("params", {}).get("logs") == logs)


@dataclass
class Bench:
    binary: Path
    data_folder: Path
    folder: Path

    @contextmanager
    def editor(self) -> Iterator[Editor]:
        environment = {**os.environ, "TORCHMEDIC_HOME": str(self.data_folder)}
        pipe = subprocess.PIPE
        with subprocess.Popen([self.binary, "lsp"], stdin=pipe, stdout=pipe, env=environment) as server:
            yield Editor(server, self.folder)


@contextmanager
def timed(milliseconds: list[float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    milliseconds.append((time.perf_counter() - start) * 1000)


def spread(milliseconds: list[float]) -> str:
    ordered, count = sorted(milliseconds), len(milliseconds)
    high = f"p99 {ordered[count * 99 // 100]:.1f}" if count > 100 else f"worst {ordered[-1]:.1f}"
    return f"best {ordered[0]:.1f}, median {statistics.median(ordered):.1f}, {high} ms ({count} runs)"


def start_up(bench: Bench) -> Iterator[tuple[str, str]]:
    times: list[float] = []
    for _ in range(20):
        start = time.perf_counter()
        with bench.editor() as editor:
            editor.open("a.log", failure(2304))
            editor.diagnostics("a.log", version=0)
            times.append((time.perf_counter() - start) * 1000)
    yield "Process start to the first diagnostic", spread(times)


def hovers(bench: Bench) -> Iterator[tuple[str, str]]:
    with bench.editor() as editor:
        editor.open("a.log", failure(2304))
        editor.open("a.md", "\n".join(failure(width) for width in range(501)))
        editor.hover("a.md", 2503)
        in_log: list[float] = []
        pasted: list[float] = []
        for number in range(500):
            with timed(in_log):
                editor.hover("a.log", number % 4)
            with timed(pasted):
                editor.hover("a.md", number * 5 + 3)
    yield "Hover on a failure", spread(in_log)
    yield "Hover on a pasted error, read and looked up anew", spread(pasted)


def large_log(bench: Bench) -> Iterator[tuple[str, str]]:
    text = healthy_log(20_000_000) + failure(2304)
    lines = text.count("\n")
    places = random.Random(1)
    edits: dict[str, Callable[[], int]] = {
        "Append to an open 20 MB log": lambda: lines + 1000,
        "Edit anywhere in it": lambda: places.randrange(2, lines - 4),
        "Edit at its top": lambda: 2,
    }
    meanwhile: list[float] = []
    with bench.editor() as editor:
        editor.open("a.log", text)
        editor.diagnostics("a.log", version=0)
        version = 0
        for name, line in edits.items():
            times: list[float] = []
            for _ in range(40):
                version += 1
                with timed(times):
                    editor.insert("a.log", version, line(), "step 1 loss 0.5\n")
                    with timed(meanwhile):
                        editor.hover("a.log", 0)
                    editor.diagnostics("a.log", version)
            yield name, spread(times)
    yield "Hover during those edits", spread(meanwhile)


def watching(bench: Bench) -> Iterator[tuple[str, str]]:
    (bench.folder / "train.py").write_text(SCRIPT)
    logs = [bench.folder / f"runs/{number // 4}/slurm-{1000 + number}.out" for number in range(200)]
    text = healthy_log(500_000)
    for log in logs:
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(text, encoding="utf-8")
    with bench.editor() as editor:
        editor.follows(len(logs))
        times: list[float] = []
        for width, log in enumerate(logs[::10]):
            with timed(times):
                with log.open("a") as end:
                    end.write(failure(width))
                editor.diagnostics("train.py")
            log.write_text(text, encoding="utf-8")
            editor.diagnostics("train.py", present=False)
        yield "Error appended to one of 200 unopened logs, to the source mark", spread(times)
        if Path("/proc").exists():
            yield "Idle, watching those logs", idle(editor.pid)


def reruns(bench: Bench) -> Iterator[tuple[str, str]]:
    (bench.folder / "train.py").write_text(SCRIPT)
    times: list[float] = []
    with bench.editor() as editor:
        for number in range(5000):
            start = {"id": str(number), "command": "python train.py", "cwd": str(bench.folder)}
            with timed(times):
                editor.send("torchmedic/streamStart", start)
                editor.send("torchmedic/streamAppend", {"id": str(number), "text": failure(number)})
                editor.send("torchmedic/streamEnd", {"id": str(number)})
                assert editor.request("torchmedic/status", {})["errors"] == 1
            editor.unread.clear()
    for last in (20, 500, 5000):
        yield f"Reruns {last - 19} to {last} in a terminal", spread(times[last - 20 : last])


def noisy_neighbour(bench: Bench) -> Iterator[tuple[str, str]]:
    (bench.folder / "train.py").write_text(SCRIPT)
    request = (
        'Traceback (most recent call last):\n  File "serve.py", line 9, in handle\nValueError: bad\n200 OK\n'
    )
    (bench.folder / "serve.log").write_text(request * (300_000_000 // len(request)))
    times: list[float] = []
    with bench.editor() as editor:
        for width in range(5):
            with timed(times):
                (bench.folder / "train.log").write_text(failure(width))
                editor.diagnostics("train.py")
            (bench.folder / "train.log").write_text("")
            editor.diagnostics("train.py", present=False)
    yield "A failure while a 300 MB log of tracebacks beside it is read", spread(times)


def old_runs(bench: Bench) -> Iterator[tuple[str, str]]:
    (bench.folder / "train.py").write_text(SCRIPT)
    then = time.time() - 90 * 86400

    def add_run(name: str, output: str) -> Path:
        run = bench.folder / "wandb" / name
        for part in ("files", "logs"):
            (run / part).mkdir(parents=True)
        (run / "files/output.log").write_text(output)
        return run

    for number in range(30_000):
        run = add_run(f"run-20250101_{number:06}-old", "Epoch 1\n")
        for path in (run / "files/output.log", run / "files", run / "logs", run):
            os.utime(path, (then, then))
    log = add_run("run-20250601_000000-new", failure(1)) / "files/output.log"
    at_start: list[float] = []
    later: list[float] = []
    start = time.perf_counter()
    with bench.editor() as editor:
        editor.diagnostics("train.py")
        at_start.append((time.perf_counter() - start) * 1000)
        for number in range(5):
            log.write_text("")
            editor.diagnostics("train.py", present=False)
            with timed(later):
                log = add_run(f"run-20250602_{number:06}-new", failure(1)) / "files/output.log"
                editor.diagnostics("train.py")
        yield "Start-up among 30,000 old run folders, to a new failure's mark", spread(at_start)
        yield "A further run's failure there", spread(later)
        yield "Idle there", idle(editor.pid)


def idle(pid: int, seconds: int = 30) -> str:
    def processor_seconds() -> float:
        user, system = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    time.sleep(3)
    before = processor_seconds()
    time.sleep(seconds)
    share = (processor_seconds() - before) / seconds
    resident = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return f"{share:.2%} of a core over {seconds} s, {resident / 1e6:.0f} MB resident"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the language server as an editor meets it.")
    parser.add_argument("binary", type=Path)
    parser.add_argument("data_folder", type=Path, nargs="?", help="stored threads; none by default")
    arguments = parser.parse_args()
    for measure in (start_up, hovers, large_log, watching, reruns, noisy_neighbour, old_runs):
        with tempfile.TemporaryDirectory() as scratch:
            data_folder = arguments.data_folder or Path(scratch, ".data")
            bench = Bench(arguments.binary.resolve(), data_folder.resolve(), Path(scratch).resolve())
            for name, figure in measure(bench):
                print(f"| {name} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
