from pathlib import Path

import torch


def load_first(pattern: str) -> None:
    torch.save(torch.ones(2), "best.pth")
    paths = list(Path().glob(pattern))
    torch.load(paths[0])


def fails() -> None:
    load_first("*.pt")


def fixed() -> None:
    load_first("*.pth")
