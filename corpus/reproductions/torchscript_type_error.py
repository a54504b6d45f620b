import torch
from _torchscript import script


def fails() -> None:
    def first(x: torch.Tensor, dim) -> torch.Tensor:  # type: ignore[no-untyped-def]
        return x.select(dim, 0)

    script(first)(torch.ones(2, 2), 1)


def fixed() -> None:
    def first(x: torch.Tensor, dim: int) -> torch.Tensor:
        return x.select(dim, 0)

    script(first)(torch.ones(2, 2), 1)
