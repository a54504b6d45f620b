import torch

STATE = torch.nn.Sequential(torch.nn.Linear(2, 2)).state_dict()


def fails() -> None:
    STATE["module.0.weight"].clone()


def fixed() -> None:
    STATE["0.weight"].clone()
