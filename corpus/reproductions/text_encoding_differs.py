from pathlib import Path


def read(encoding: str) -> None:
    Path("captions.txt").write_text("“a cat”", encoding="utf-8")
    Path("captions.txt").read_text(encoding=encoding)


def fails() -> None:
    read("cp1252")


def fixed() -> None:
    read("utf-8")
