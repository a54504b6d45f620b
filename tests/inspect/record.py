"""Runs cases, each in a fork so that PyTorch is imported once, and leaves a log and an expectation of each.

record.py FOLDER [--quiet-only] [PREFIX...]
"""

import argparse
import atexit
import contextlib
import gc
import importlib
import json
import os
import signal
import sys
import time
from pathlib import Path

import torch
import torch._dynamo
from registry import CASES

TIMEOUT_SECONDS = 300


def become(program, folder):
    os.setsid()
    os.chdir(folder)
    log = os.open("output.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    torch.manual_seed(0)
    status = 0
    try:
        program()
    except SystemExit as stop:
        status = 1 if stop.code else 0
    except BaseException as error:  # noqa: BLE001
        sys.last_value = error
        sys.excepthook(*sys.exc_info())
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def record(program, expectation, folder):
    """A case that hangs is ended once its log has `until[1]` lines with `until[0]`."""
    folder.mkdir(parents=True)
    (folder / "output.log").touch()
    os.environ["TORCHMEDIC_HANG_AFTER"] = str(expectation.get("hang_after", TIMEOUT_SECONDS))
    if (child := os.fork()) == 0:
        become(program, folder)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    text, count = expectation.get("until", ("", float("inf")))
    while (ended := os.waitpid(child, os.WNOHANG))[0] == 0 and time.monotonic() < deadline:
        if (folder / "output.log").read_text(errors="replace").count(text) >= count:
            break
        time.sleep(0.05)
    log = (folder / "output.log").read_text(errors="replace")
    if ended[0] == 0:
        # A launcher passes this on to ranks that have a group of their own.
        os.killpg(child, signal.SIGTERM)
        time.sleep(1)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    (folder / "case.json").write_text(
        json.dumps({**expectation, "log": log, "succeeded": ended == (child, 0)})
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument("--quiet-only", action="store_true")
    arguments = parser.parse_intermixed_args()
    for file in sorted(Path(__file__).with_name("cases").glob("[!_]*.py")):
        if any(file.stem.startswith(prefix.split(".")[0]) for prefix in arguments.prefixes):
            importlib.import_module(f"cases.{file.stem}")
    # Spares each fork from copying the pages of the libraries' objects.
    gc.freeze()
    for name, (program, expectation) in CASES.items():
        if name.startswith(tuple(arguments.prefixes)) and not (arguments.quiet_only and expectation["card"]):
            record(program, expectation, arguments.folder / name)
    gc.unfreeze()


if __name__ == "__main__":
    main()
