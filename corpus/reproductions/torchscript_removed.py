import torch
from torch import nn

EXAMPLE = torch.ones(1, 4)


def fails():
    torch.jit.trace(nn.Linear(4, 2), EXAMPLE).save("model.pt")


def fixed():
    torch.export.save(torch.export.export(nn.Linear(4, 2).eval(), (EXAMPLE,)), "model.pt2")
    torch.export.load("model.pt2").module()(EXAMPLE)
