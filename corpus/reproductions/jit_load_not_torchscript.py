import torch
from _torchscript import load, trace
from torch import nn


def fails() -> None:
    model = nn.Linear(4, 2)
    torch.save(model.state_dict(), "model.pt")
    load("model.pt")


def fixed() -> None:
    model = nn.Linear(4, 2)
    trace(model, torch.ones(1, 4)).save("model.pt")
    load("model.pt")
