LINES = ["label", "0", "1"]


def fails() -> None:
    [int(line) for line in LINES]


def fixed() -> None:
    [int(line) for line in LINES[1:]]
