import torch
from _torchscript import trace
from torch import nn


def fails() -> None:
    model = nn.Linear(4, 2)
    trace(lambda x: model(x), torch.ones(1, 4))


def fixed() -> None:
    model = nn.Linear(4, 2)
    trace(model, torch.ones(1, 4))
