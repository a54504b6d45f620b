import random

HEIGHT = 96


def fails() -> None:
    random.randint(0, HEIGHT - 128)


def fixed() -> None:
    random.randint(0, HEIGHT - 64)
