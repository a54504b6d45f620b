"""Runs the cases under `torchmedic run --inspect` in real PyTorch, and checks their findings.

PYTHON check.py BINARY [--show] [PREFIX...]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

RECORD = Path(__file__).resolve().with_name("record.py")


def findings_of(binary, log):
    command = [binary, "scan", "--format", "json", "-"]
    scan = subprocess.run(command, input=log, stdout=subprocess.PIPE, text=True, check=False)
    return [finding for finding in json.loads(scan.stdout)["findings"] if finding["severity"] != "hint"]


def results(case):
    """Two ranks may print on one line."""
    return sorted(re.findall(r"result: .*?(?=result: |$)", case["log"], re.MULTILINE))


def problems_of_quiet(case, findings, without_probe):
    if not case["succeeded"]:
        yield "it did not succeed"
    if findings:
        yield f"it selects {[finding['card'] for finding in findings]}"
    if "torchmedic" in re.sub(r"\S*/\S*", "", case["log"]).lower() and not case.get("may_speak"):
        yield "the probe spoke"
    if not results(case) or results(case) != results(without_probe):
        yield f"its results are {results(case)}, and {results(without_probe)} without the probe"


def problems_of_finding(case, findings):
    cards = [str(finding["card"]) for finding in findings]
    if cards[:1] != [case["card"]] or sorted(cards[1:]) != sorted(case.get("also", [])):
        yield f"it selects {cards}"
        return
    finding = findings[0]
    yield from (f"the advice lacks {piece!r}" for piece in case["advice"] if piece not in finding["advice"])
    if "fault of its own" in case["log"]:
        yield "the probe failed"
    if case["source"]:
        source = finding["source"]
        line = Path(source["path"]).read_text().splitlines()[source["line"] - 1] if source else ""
        if case["source"] not in line:
            yield f"the source line is {line!r}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("prefixes", nargs="*")
    parser.add_argument("--show", action="store_true", help="print every case's output and advice")
    arguments = parser.parse_intermixed_args()

    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(TORCHMEDIC_HOME=f"{scratch}/data", OMP_NUM_THREADS="1")
        with_probe, without_probe = Path(scratch, "with"), Path(scratch, "without")
        record = [sys.executable, RECORD]
        inspect = [arguments.binary, "run", "--inspect", "--"]
        subprocess.run([*inspect, *record, with_probe, *arguments.prefixes], check=True)
        subprocess.run([*record, without_probe, "--quiet-only", *arguments.prefixes], check=True)

        files = sorted(with_probe.glob("*/case.json"))
        failed = 0
        for file in files:
            name = file.parent.name
            case = json.loads(file.read_text())
            findings = findings_of(arguments.binary, case["log"])
            if case["card"]:
                problems = list(problems_of_finding(case, findings))
            else:
                twin = json.loads((without_probe / name / "case.json").read_text())
                problems = list(problems_of_quiet(case, findings, twin))
            if problems or arguments.show:
                print(f"--- {name}: {'; '.join(problems) or 'ok'}\n{case['log']}")
                print(*(finding["advice"] for finding in findings), sep="\n")
            failed += bool(problems)
    print(f"inspect: {len(files) - failed} passed, {failed} failed")
    return 1 if failed or not files else 0


if __name__ == "__main__":
    sys.exit(main())
