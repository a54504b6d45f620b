def fails() -> None:
    eval("xrange(3)")


def fixed() -> None:
    eval("range(3)")
