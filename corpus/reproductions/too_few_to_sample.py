import random

IMAGES = ["a.png", "b.png"]


def fails() -> None:
    random.sample(IMAGES, 5)


def fixed() -> None:
    random.sample(IMAGES, 2)
