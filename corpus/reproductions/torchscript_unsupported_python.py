import torch
from _torchscript import script


def fails() -> None:
    def total(*parts: torch.Tensor) -> torch.Tensor:
        return torch.stack(parts).sum()

    script(total)


def fixed() -> None:
    def total(parts: list[torch.Tensor]) -> torch.Tensor:
        return torch.stack(parts).sum()

    script(total)
