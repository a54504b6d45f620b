import torch

LAYERS = {"relu": torch.nn.ReLU}


def fails() -> None:
    LAYERS["ReLU"]()


def fixed() -> None:
    LAYERS["relu"]()
