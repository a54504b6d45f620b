def fails() -> None:
    range(8 / 2)


def fixed() -> None:
    range(8 // 2)
