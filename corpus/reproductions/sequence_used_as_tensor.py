import torch

OUTPUTS = [torch.ones(2), torch.ones(2)]


def fails() -> None:
    torch.isfinite(OUTPUTS.mean())


def fixed() -> None:
    torch.isfinite(torch.stack(OUTPUTS).mean())
