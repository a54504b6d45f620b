import torch
from _torchscript import trace
from torch import nn


def fails() -> None:
    model = nn.Dropout()
    trace(model, torch.ones(64))


def fixed() -> None:
    model = nn.Dropout()
    model.eval()
    trace(model, torch.ones(64))
