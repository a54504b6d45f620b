import torch


def fails() -> None:
    torch.ones(2).size[0]


def fixed() -> None:
    torch.ones(2).size(0)
