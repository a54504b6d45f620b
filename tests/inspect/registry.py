"""What a case is: a program, and what `run --inspect` must make of it."""

CASES = {}


def finds(card, *advice, source=None, **settings):
    """The program gives one finding, with this card. Its advice holds each piece of `advice`, and its
    source line holds `source`. `also` lists the cards of any further findings."""
    return _register({"card": card, "advice": advice, "source": source, **settings})


def quiet(**settings):
    """The program succeeds with no finding, and prints the same `result:` lines as without the probe."""
    return _register({"card": None, **settings})


def _register(expectation):
    def add(program):
        CASES[f"{program.__module__.split('.')[-1]}.{program.__name__}"] = (program, expectation)
        return program

    return add
