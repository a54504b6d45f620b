import torch
from torch.utils.data import DataLoader


def mean_loss(*, drop_last: bool) -> float:
    loader = DataLoader(torch.ones(3), batch_size=4, drop_last=drop_last)
    return sum(batch.sum().item() for batch in loader) / len(loader)


def fails() -> None:
    mean_loss(drop_last=True)


def fixed() -> None:
    mean_loss(drop_last=False)
