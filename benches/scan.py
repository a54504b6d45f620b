"""Measure `torchmedic scan` on a short log, a folder, a long log, many ranks and hostile input.

Needs ripgrep and GNU time.

scan.py BINARY [--gigabytes 5] [--logs 1500] [--real FOLDER]
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
SAMPLE = CORPUS / "samples/ddp-failure.log"
TRACEBACK = "".join(
    line.removeprefix("[rank1]: ")
    for line in SAMPLE.read_text().splitlines(True)
    if line.startswith("[rank1]")
).encode()
MEGABYTE = 1_000_000
ERROR_WORDS = "error|assert|warn|kill|fail|traceback"


@dataclass
class Measurement:
    seconds: float
    megabytes: float
    output: bytes


def measure(command: list[str]) -> Measurement:
    """One run, in at most 1 GB of address space.

    GNU time reports the memory, since a child of this script would count the script's as its own.
    """
    start = time.perf_counter()
    limited = ["prlimit", f"--as={1 << 30}", "time", "--format", "%M", *command]
    finished = subprocess.run(limited, capture_output=True, check=False)
    kilobytes = int(finished.stderr.splitlines()[-1])
    return Measurement(time.perf_counter() - start, kilobytes / 1024, finished.stdout)


def best_of(runs: int, command: list[str]) -> Measurement:
    return min((measure(command) for _ in range(runs)), key=lambda measured: measured.seconds)


def scan(binary: str, log: Path, runs: int = 1) -> tuple[Measurement, list[int]]:
    """Also returns the ranks of the last finding, which must be the sample's failure."""
    measured = best_of(runs, [binary, "scan", "--format", "json", str(log)])
    findings = json.loads(measured.output)["findings"]
    assert [finding["card"] for finding in findings][-1:] == ["matmul-shape-mismatch"], findings
    return measured, findings[-1]["ranks"]


def healthy_lines(count: int) -> Iterator[str]:
    numbers = random.Random(1)
    for step in range(count):
        rank, loss, percent = step % 8, numbers.random(), step % 100
        if step % 50 == 0:
            yield f"[rank{rank}]: epoch {step // 1000} validation error {loss:.4f} top-1 error: {loss * 40:.2f}\n"
        elif step % 5 == 0:
            yield f"node{rank:02}:4412:4490 [{rank}] NCCL INFO Channel {step % 16:02}/0 : {rank}[{rank}] -> 0[0] via P2P/IPC\n"
        elif step % 5 < 3:
            bar = ("█" * (percent // 5)).ljust(20)
            yield f"\rEpoch 3: {percent:3}%|{bar}| {step}/90000 [12:04<41:10,  3.1it/s, loss={loss:.3f}]"
        else:
            yield f"[rank{rank}]: 2026-03-04 10:11:{step % 60:02},101 INFO step {step} loss {loss:.5f} lr 3.0e-04\n"


def training_log(megabytes: int) -> Iterable[bytes]:
    block = "".join(healthy_lines(10_000)).encode()
    return chain(repeat(block, megabytes * MEGABYTE // len(block)), [SAMPLE.read_bytes()])


def diverged_log(megabytes: int) -> Iterator[bytes]:
    """Healthy for a moment, and then NaN to its end."""
    yield "".join(healthy_lines(1000)).encode()
    block = "".join(f"INFO step {step} loss nan lr 3.0e-04\n" for step in range(30_000)).encode()
    yield from repeat(block, megabytes * MEGABYTE // len(block))


def error_examples() -> list[str]:
    """The first example of each card that is a raised exception."""
    examples = []
    for card in sorted(CORPUS.glob("cards/*/*.md")):
        front_matter = tomllib.loads(card.read_text(encoding="utf-8").split("+++\n")[1])
        first = front_matter.get("examples", [None])[0]
        if (
            isinstance(first, str)
            and first.split(":")[0].endswith("Error")
            and "severity" not in front_matter
        ):
            examples.append(first)
    return examples


def write_runs(folder: Path, count: int) -> None:
    """Logs of about 250 kB, in a folder each. Every fourth ends in the traceback of another card."""
    healthy = "".join(healthy_lines(2800)).encode()
    frames = TRACEBACK[: TRACEBACK.rindex(b"RuntimeError")]
    errors = error_examples()
    for index in range(count):
        error = errors[index // 4 % len(errors)].encode()
        ending = b"\n" + frames + error + b"\n" if index % 4 == 0 else b"\nDone.\n"
        log = folder / f"run-{index:05}" / "train.log"
        log.parent.mkdir(parents=True)
        log.write_bytes(b"seed %d\n" % index + healthy + ending)


def against_ripgrep(binary: str, folder: Path, runs: int) -> tuple[Measurement, str]:
    """Both use all cores. Every run of ours must print the same."""
    attempts = [measure([binary, "scan", "--format", "json", str(folder)]) for _ in range(runs)]
    assert len({attempt.output for attempt in attempts}) == 1, "the output differs between runs"
    ours = min(attempts, key=lambda attempt: attempt.seconds)
    ripgrep = best_of(runs, ["rg", "-uu", "-ci", ERROR_WORDS, str(folder)])
    return ours, compared(ours, ripgrep)


def compared(ours: Measurement, ripgrep: Measurement) -> str:
    ratio = f"{ours.seconds / ripgrep.seconds:.1f} times ripgrep's {ripgrep.seconds:.2f} s"
    return f"{ours.seconds:.2f} s, {ratio}; {ours.megabytes:.0f} MB"


def folder_rows(binary: str, folder: Path, logs: int) -> Iterator[tuple[str, str]]:
    for count, runs in [(logs, 5), (logs * 10, 2)]:
        write_runs(folder, count)
        ours, result = against_ripgrep(binary, folder, runs)
        failed = {finding["path"] for finding in json.loads(ours.output)["findings"]}
        assert len(failed) == len(range(0, count, 4)), f"{len(failed)} of {count} logs have a finding"
        yield f"scan of a folder of {count:,} logs, a quarter failed", result
        shutil.rmtree(folder)


def short_log_row(binary: str) -> tuple[str, str]:
    scan(binary, SAMPLE)
    milliseconds = []
    for _ in range(41):
        # Without `measure`, whose two wrappers would show in so short a time.
        start = time.perf_counter()
        subprocess.run([binary, "scan", "--format", "json", SAMPLE], stdout=subprocess.DEVNULL, check=False)
        milliseconds.append((time.perf_counter() - start) * 1000)
    result = f"median {statistics.median(milliseconds):.1f}, worst {max(milliseconds):.1f} ms"
    return "scan of one short log, start to exit", result


def ranked(rank: int) -> bytes:
    return b"".join(b"[rank%d]: %s" % (rank, line) for line in TRACEBACK.splitlines(True))


HOSTILE: dict[str, Callable[[], Iterable[bytes]]] = {
    "a 100 MB line": lambda: repeat(b"x" * MEGABYTE, 100),
    "a 100 MB line of error words": lambda: repeat(b"RuntimeError: CUDA error " * 40_000, 100),
    "100 MB of binary junk": lambda: (random.Random(seed).randbytes(MEGABYTE) for seed in range(100)),
    "a 100 MB hole of NULs": lambda: repeat(bytes(MEGABYTE), 100),
    "an escape never closed": lambda: chain([b"\x1b]0;"], repeat(b"title " * 10_000, 100)),
    "a million frames": lambda: repeat(
        b'  File "/srv/tree.py", line 5, in visit\n    visit(child)\n' * 1000, 1000
    ),
    "20,000 repeats of an error": lambda: repeat(TRACEBACK, 20_000),
    "100 MB of losses that are NaN every other step": lambda: repeat(b"loss 0.5\nloss nan\n" * 55_000, 100),
    "JSON nested 100,000 deep": lambda: [b'{"a":' * 100_000, b'"RuntimeError: x"', b"}" * 100_000, b"\n"],
}


def rows(binary: str, gigabytes: int, logs: int = 1500) -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORCHMEDIC_HOME"] = folder
        log = Path(folder, "train.log")

        def write(pieces: Iterable[bytes]) -> Path:
            with log.open("wb") as file:
                file.writelines(pieces)
                os.fsync(file.fileno())
            return log

        yield short_log_row(binary)
        yield from folder_rows(binary, Path(folder, "runs"), logs)
        ours, _ = scan(binary, write(training_log(500)), runs=5)
        ripgrep = best_of(5, ["rg", "-j1", "-ci", ERROR_WORDS, str(log)])
        yield "scan of a 500 MB training log", compared(ours, ripgrep)
        ours = best_of(3, [binary, "scan", "--format", "json", str(write(diverged_log(500)))])
        assert [finding["card"] for finding in json.loads(ours.output)["findings"]] == ["loss-not-finite"]
        yield "scan of 500 MB of NaN losses", f"{ours.seconds:.2f} s; {ours.megabytes:.0f} MB"
        ours, _ = scan(binary, write(training_log(gigabytes * 1000)), runs=2)
        yield f"scan of {gigabytes} GB", f"{ours.seconds:.2f} s; {ours.megabytes:.0f} MB"
        ours, ranks = scan(binary, write(map(ranked, range(1024))), runs=3)
        yield "one failure on 1,024 ranks", f"{ours.seconds:.2f} s; one finding with {len(ranks)} ranks"
        for name, junk in HOSTILE.items():
            ours, _ = scan(binary, write(chain(junk(), [b"\n", TRACEBACK])))
            yield f"{name}, then an error", f"{ours.seconds:.2f} s; {ours.megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--gigabytes", type=int, default=5, help="the size of the largest log")
    parser.add_argument("--logs", type=int, default=1500, help="the number of logs in the smaller folder")
    parser.add_argument("--real", type=Path, help="measure only this folder of real logs")
    arguments = parser.parse_args()
    if arguments.real:
        print(f"| scan of {arguments.real} | {against_ripgrep(arguments.binary, arguments.real, 5)[1]} |")
        return
    for work, result in rows(arguments.binary, arguments.gigabytes, arguments.logs):
        print(f"| {work} | {result} |", flush=True)


if __name__ == "__main__":
    main()
