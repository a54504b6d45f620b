import torch
from _torchscript import trace


def fails() -> None:
    trace(lambda x: {"out": x * 2}, torch.ones(2))


def fixed() -> None:
    trace(lambda x: x * 2, torch.ones(2))
