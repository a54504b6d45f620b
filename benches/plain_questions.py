"""Measures how often a plain question finds its card.

    python3 benches/plain_questions.py target/release/torchmedic solved-titles.csv

A question is the title of a thread that a card cites, unless it quotes an error's class, a colon or a constant.
Only odd-numbered threads count. The even-numbered ones are for tuning, and `--tuning` lists their misses.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

QUOTES_AN_ERROR = re.compile(r"[a-z](Error|Exception|Warning)|:|_[A-Z]")
THREAD = re.compile(r"https://discuss\.pytorch\.org/t/(\d+)")


def run(binary: Path, arguments: list[str], text: str = "") -> str:
    with tempfile.TemporaryDirectory() as home:
        command = [str(binary), *arguments, "--format", "json"]
        environment = {**os.environ, "TORCHMEDIC_HOME": home}
        return subprocess.check_output(command, env=environment, input=text, encoding="utf-8")


def read_titles(table: Path) -> dict[int, str]:
    with table.open(encoding="utf-8", newline="") as rows:
        return {int(row["id"]): row["title"] for row in csv.DictReader(rows)}


def cards_by_thread(binary: Path) -> dict[int, set[str]]:
    citing = defaultdict(set)
    for card in json.loads(run(binary, ["cards"]))["cards"]:
        for link in card["links"]:
            if thread := THREAD.match(link["url"]):
                citing[int(thread[1])].add(card["id"])
    return citing


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures how often a plain question finds its card.")
    parser.add_argument("binary", type=Path)
    parser.add_argument("titles", type=Path, help="an id,title CSV of real threads")
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    binary = arguments.binary.resolve()
    titles = read_titles(arguments.titles)
    citing = cards_by_thread(binary)

    plain = [thread for thread in citing if thread in titles and not QUOTES_AN_ERROR.search(titles[thread])]
    threads = [thread for thread in plain if (thread % 2 == 0) == arguments.tuning]
    replies = run(binary, ["search", "--each-line"], "".join(f"{titles[thread]}\n" for thread in threads))
    found = 0
    for thread, reply in zip(threads, replies.splitlines(), strict=True):
        top_three = [card["id"] for card in json.loads(reply)["cards"][:3]]
        if citing[thread].intersection(top_three):
            found += 1
        elif arguments.tuning:
            print(f"{titles[thread]}: {top_three}, not {sorted(citing[thread])}")
    print(f"{found} of {len(threads)} plain questions have their card in the top three")


if __name__ == "__main__":
    main()
