from typing import Any

import torch
from _torchscript import trace


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        return x * 2


def fails() -> None:
    trace(lambda x: Double.apply(x), torch.ones(2)).save("model.pt")


def fixed() -> None:
    trace(lambda x: x * 2, torch.ones(2)).save("model.pt")
