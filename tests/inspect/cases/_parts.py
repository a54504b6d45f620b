"""A small model and its training loop, for the cases to break."""

import torch
import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.proj = nn.Linear(width, 8)
        self.dropout = nn.Dropout(0.1)

    def forward(self, hidden):
        return self.dropout(self.proj(hidden).relu())


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Module()
        self.encoder.layers = nn.ModuleList(Block() for _ in range(4))
        self.head = nn.Linear(8, 3)

    def forward(self, features):
        for layer in self.encoder.layers:
            features = layer(features)
        return self.head(features)


class Logarithm(nn.Module):
    def forward(self, values):
        return values.log() * 2


def batch():
    return torch.randn(4, 8), torch.randint(3, (4,))


def sgd(parameters):
    return torch.optim.SGD(parameters, lr=0.1)


def train(model, optimizer=None, batches=None):
    optimizer = optimizer or sgd(model.parameters())
    for features, labels in batches or [batch() for _ in range(5)]:
        optimizer.zero_grad(set_to_none=True)
        loss = F.cross_entropy(model(features), labels)
        loss.backward()
        optimizer.step()
        print(f"result: loss {loss.item()}", flush=True)
    print(f"result: {torch.rand(1).item()}", flush=True)


def batches_with_nan():
    batches = [batch() for _ in range(12)]
    batches[5][0][1, 2] = float("nan")
    return batches


def batches_without_labels():
    return [(torch.randn(4, 8), torch.full((4,), -100)) for _ in range(12)]


def with_wrong_width():
    model = Net()
    model.encoder.layers[3] = Block(width=16)
    return model


def with_logarithm():
    model = Net()
    model.encoder.layers[2].dropout = Logarithm()
    return model


def load_with_prefix(model):
    state = {f"module.{key}": value for key, value in model.state_dict().items()}
    model.load_state_dict(state, strict=False)
    return model
