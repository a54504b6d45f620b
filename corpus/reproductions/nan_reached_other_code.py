import torch

X = torch.tensor(70000.0)


def fails() -> None:
    int((X.half() - X.half()).item())


def fixed() -> None:
    int((X - X).item())
