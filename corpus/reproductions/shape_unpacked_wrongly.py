import torch


def forward(x: torch.Tensor) -> None:
    _batch, _length, _width = x.shape


def fails() -> None:
    forward(torch.ones(5, 8))


def fixed() -> None:
    forward(torch.ones(5, 8).unsqueeze(0))
