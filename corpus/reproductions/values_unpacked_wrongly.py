import torch


def fails() -> None:
    _left, _right = torch.linalg.svd(torch.eye(2))


def fixed() -> None:
    _left, _values, _right = torch.linalg.svd(torch.eye(2))
