"""Report the cards' signatures whose wording is not in the current releases.

Each folder holds installed or unzipped wheels. Many wordings come from elsewhere, such as a driver or a scheduler,
and some are put together at run time. With --before, only those that older wheels do hold are reported.
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

CARDS = Path(__file__).resolve().parent.parent / "corpus/cards"
SHORTEST_PHRASE = 15
SOURCE_SUFFIXES = {".py", ".h", ".cuh", ".cpp", ".cu"}
MOST_SPELLINGS = 64

# A group that holds no other. What it captures is a value, which no source spells out.
INNERMOST_GROUP = re.compile(
    r"(?<!\\)\((?:\?:|(?P<capture>\?<\w+>))?(?P<choices>(?:\\.|[^()\\])*)\)(?P<repeat>[?*+]?)"
)
CHARACTER_CLASS = re.compile(r"(?<!\\)\[(?:\\.|[^\]\\])+\]")
VARYING_TEXT = re.compile(r"\\[A-Za-z][?*+]?|(?:\\.|[^\\])(?:[?*+]|\{[\d,]+\})|(?<!\\)[.^$]")
EXCEPTION_TYPE = re.compile(r"^\w*(?:Error|Exception|Warning): ")
# The end of one string literal and the start of the next, in Python or C++.
LITERAL_SEAM = re.compile(rb"""["']\s*\n\s*\+?\s*[rf]{0,2}["']""")


class Signature(NamedTuple):
    card: str
    pattern: str
    phrases: frozenset[str]


def spellings(pattern: str) -> Iterator[str]:
    """The pattern, once for each way through its groups."""
    group = INNERMOST_GROUP.search(pattern)
    if group is None:
        yield from re.split(r"(?<!\\)\|", pattern)
        return
    choices = ["."] if group["capture"] else re.split(r"(?<!\\)\|", group["choices"])
    if group["repeat"]:
        choices.append("")
    for choice in choices:
        yield from spellings(pattern[: group.start()] + choice + pattern[group.end() :])


def phrases(pattern: str) -> frozenset[str]:
    """The longest fixed text of each spelling, where that is long enough to search for."""
    found = set()
    plain = CHARACTER_CLASS.sub(".", pattern).replace("`", "")
    for spelling in itertools.islice(spellings(plain), MOST_SPELLINGS):
        pieces = [re.sub(r"\\(.)", r"\1", piece) for piece in VARYING_TEXT.split(spelling)]
        longest = max((EXCEPTION_TYPE.sub("", piece).strip() for piece in pieces), key=len)
        if len(longest) >= SHORTEST_PHRASE:
            found.add(longest)
    return frozenset(found)


def signatures() -> Iterator[Signature]:
    for card in sorted(CARDS.glob("*/*.md")):
        front_matter = tomllib.loads(card.read_text(encoding="utf-8").split("+++\n")[1])
        for signature in front_matter.get("signatures", []):
            pattern = signature if isinstance(signature, str) else signature["pattern"]
            yield Signature(card.stem, pattern, phrases(pattern))


def texts(folders: list[Path]) -> Iterator[bytes]:
    """What the sources and libraries say, written as signatures see a message."""
    for file in itertools.chain.from_iterable(folder.rglob("*") for folder in folders):
        if file.suffix in SOURCE_SUFFIXES:
            text = LITERAL_SEAM.sub(b"", file.read_bytes()).replace(b"\\n", b" ").replace(b"\\", b"")
        elif file.suffix == ".so" and not file.is_symlink():
            text = subprocess.run(
                ["strings", "-d", "-n", "15", file], stdout=subprocess.PIPE, check=True
            ).stdout
        else:
            continue
        yield b" ".join(text.replace(b"`", b"").split()) + b"\n"


def present(wanted: set[str], folders: list[Path]) -> set[str]:
    """The phrases that occur in the folders. grep searches for thousands at once, which Python cannot."""
    found: set[str] = set()
    with tempfile.NamedTemporaryFile() as haystack:
        haystack.writelines(texts(folders))
        haystack.flush()
        # grep reports only one of two phrases that overlap, so ask again for the rest.
        while rest := wanted - found:
            search = subprocess.run(
                ["grep", "--text", "--fixed-strings", "--only-matching", "--file=-", haystack.name],
                input="\n".join(rest),
                stdout=subprocess.PIPE,
                encoding="utf-8",
                env={**os.environ, "LC_ALL": "C"},
                check=False,
            )
            if search.returncode > 1:
                sys.exit("grep failed")
            if not search.stdout:
                break
            found.update(search.stdout.splitlines())
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("current", type=Path, nargs="+", help="folders of the current releases")
    parser.add_argument("--before", type=Path, nargs="+", default=[], help="folders of older releases")
    arguments = parser.parse_args()
    for folder in arguments.current + arguments.before:
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")

    searchable = [signature for signature in signatures() if signature.phrases]
    now = present({phrase for signature in searchable for phrase in signature.phrases}, arguments.current)
    live_cards = {signature.card for signature in searchable if signature.phrases & now}
    gone = [signature for signature in searchable if not signature.phrases & now]
    if arguments.before:
        before = present({phrase for signature in gone for phrase in signature.phrases}, arguments.before)
        gone = [signature for signature in gone if signature.phrases & before]

    for card, lost in itertools.groupby(gone, key=lambda signature: signature.card):
        print(card if card in live_cards else f"{card}: no wording is left")
        for signature in lost:
            print(f"    {signature.pattern}")
    print(f"signatures: {len(searchable)} searched for, {len(gone)} gone")
    return 0


if __name__ == "__main__":
    sys.exit(main())
