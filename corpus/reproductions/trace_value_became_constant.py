import torch
from _torchscript import trace


def fails() -> None:
    def shrink(x: torch.Tensor) -> torch.Tensor:
        return x / 2 if x.sum() > 0 else x

    trace(shrink, torch.ones(2))


def fixed() -> None:
    def shrink(x: torch.Tensor) -> torch.Tensor:
        return torch.where(x.sum() > 0, x / 2, x)

    trace(shrink, torch.ones(2))
