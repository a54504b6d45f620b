from pathlib import Path


def read(path: str) -> None:
    Path("run").mkdir()
    Path("run/labels.txt").touch()
    Path(path).read_text()


def fails() -> None:
    read("run")


def fixed() -> None:
    read("run/labels.txt")
