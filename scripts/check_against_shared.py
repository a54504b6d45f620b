"""Check the cards' citations against the forum's thread lists, and the findings in the whole logs.

check_against_shared.py BINARY SHARED_FOLDER
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# For each log, the cards of its findings that are errors or from an earlier run.
LONG_LOGS: dict[str, list[tuple[str, str | None]]] = {
    "oom-then-success.out": [("earlier", "cuda-out-of-memory")],
    "several-runs.out": [
        ("earlier", "config-key-missing"),
        ("earlier", "call-arguments-differ"),
        *[("earlier", None)] * 3,
        ("error", "ray-actor-died"),
    ],
    "ray-oom.log": [("error", "cuda-out-of-memory")],
    "interrupted.log": [],
    "healthy.out": [],
    "failed-cell.ipynb": [("error", "loss-has-no-grad-fn")],
}


def run(binary: str, *arguments: str) -> Any:
    with tempfile.TemporaryDirectory() as home:
        command = [binary, *arguments, "--format", "json"]
        environment = {**os.environ, "TORCHMEDIC_HOME": home}
        return json.loads(
            subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=False).stdout
        )


def listed_threads(forum: Path) -> dict[int, bool]:
    """Each listed thread, and whether it is known to be solved."""
    topics = json.loads((forum / "export/topics.json").read_text(encoding="utf-8"))
    posts = [topic["post_stream"]["posts"][0] for topic in topics]
    threads = {post["topic_id"]: bool(post.get("topic_accepted_answer")) for post in posts}
    for name in ("cited-threads.csv", "solved-titles.csv"):
        with open(forum / name, encoding="utf-8", newline="") as table:
            for row in csv.DictReader(table):
                threads[int(row["id"])] = threads.get(int(row["id"])) or row.get("solved", "yes") == "yes"
    return threads


def wrong_citations(binary: str, forum: Path) -> Iterator[str]:
    threads = listed_threads(forum)
    for card in run(binary, "cards")["cards"]:
        for link in card["links"]:
            if not link["url"].startswith("https://discuss.pytorch.org/"):
                continue
            thread = int(link["url"].rsplit("/", 1)[1])
            if thread not in threads:
                yield f"{card['id']} cites {thread}, which is not listed"
            elif threads[thread] != bool(link["solved"]):
                yield f"{card['id']} has {thread} under the wrong one of solved_threads and other_threads"


def wrong_findings(binary: str, logs: Path) -> Iterator[str]:
    for name, expected in LONG_LOGS.items():
        findings = run(binary, "scan", str(logs / name))["findings"]
        found = [("earlier" if one["earlier"] else one["severity"], one["card"]) for one in findings]
        if [one for one in found if one[0] in ("error", "earlier")] != expected:
            yield f"{name} gives {found}"


def main() -> int:
    binary, shared = sys.argv[1], Path(sys.argv[2])
    problems = [*wrong_citations(binary, shared / "forum"), *wrong_findings(binary, shared / "logs/long")]
    print(
        "\n".join(problems) or f"Every citation is listed, and {len(LONG_LOGS)} whole logs read as expected."
    )
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
