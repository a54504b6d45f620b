import torch

OUTPUTS = {"hidden": torch.ones(2), "pooled": torch.ones(1)}


def fails() -> None:
    hidden, _pooled = OUTPUTS
    hidden.size()


def fixed() -> None:
    OUTPUTS["hidden"].size()
