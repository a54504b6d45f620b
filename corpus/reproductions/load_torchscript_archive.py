import torch
from _torchscript import load, trace
from torch import nn


def fails() -> None:
    trace(nn.Linear(4, 2), torch.ones(1, 4)).save("model.pt")
    torch.load("model.pt")


def fixed() -> None:
    trace(nn.Linear(4, 2), torch.ones(1, 4)).save("model.pt")
    load("model.pt")
