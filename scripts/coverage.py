"""Rewrite the table of cards in docs/coverage.md from the corpus.

With --check, write nothing, and fail if the table claims more than the corpus holds. A table that is only behind,
because cards were added, passes.
"""

import argparse
import re
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/coverage.md"
MARKER = "<!-- scripts/coverage.py writes the rest of this page. -->\n"
ALL_AREAS = "**All**"
ROW = re.compile(r"^\| (\S+) \| (\d+) \| (\d+) \| (\d+) \|$", re.MULTILINE)


class Counts(NamedTuple):
    cards: int
    with_a_thread: int
    reproduced: int


def cites_a_thread(card: Path) -> bool:
    front_matter = tomllib.loads(card.read_text(encoding="utf-8").split("+++\n")[1])
    return any(front_matter.get(key) for key in ["solved_threads", "other_threads", "resolutions"])


def is_reproduced(card: Path) -> bool:
    return (ROOT / "corpus/reproductions" / f"{card.stem.replace('-', '_')}.py").exists()


def count(cards: list[Path]) -> Counts:
    return Counts(len(cards), sum(map(cites_a_thread, cards)), sum(map(is_reproduced, cards)))


def counts_by_area() -> dict[str, Counts]:
    folders = sorted(folder for folder in (ROOT / "corpus/cards").iterdir() if folder.name != "pitfalls")
    areas = {folder.name: list(folder.glob("*.md")) for folder in folders}
    everything = [card for cards in areas.values() for card in cards]
    return {ALL_AREAS: count(everything)} | {area: count(cards) for area, cards in areas.items()}


def table(counts: dict[str, Counts]) -> str:
    rows = ["| Area | Cards | With a thread | Reproduced |", "|---|---|---|---|"]
    rows += [
        f"| {area} | {row.cards} | {row.with_a_thread} | {row.reproduced} |" for area, row in counts.items()
    ]
    return "\n".join(rows) + "\n"


def overstated_areas(written_table: str, counts: dict[str, Counts]) -> list[str]:
    overstated = []
    for area, *claims in ROW.findall(written_table):
        actual = counts.get(area, Counts(0, 0, 0))
        if any(int(claim) > number for claim, number in zip(claims, actual, strict=True)):
            overstated.append(area)
    return overstated


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()

    prose, written_table = PAGE.read_text(encoding="utf-8").split(MARKER)
    counts = counts_by_area()
    if not arguments.check:
        PAGE.write_text(f"{prose}{MARKER}\n{table(counts)}", encoding="utf-8")
    elif not ROW.search(written_table):
        sys.exit("docs/coverage.md has no table of cards: run scripts/coverage.py")
    elif overstated := overstated_areas(written_table, counts):
        sys.exit(f"docs/coverage.md claims too much for {', '.join(overstated)}: run scripts/coverage.py")


if __name__ == "__main__":
    main()
