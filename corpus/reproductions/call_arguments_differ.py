import torch


def scale(x: torch.Tensor, factor: float) -> torch.Tensor:
    return x * factor


def fails() -> None:
    scale(torch.ones(2))


def fixed() -> None:
    scale(torch.ones(2), 0.5)
