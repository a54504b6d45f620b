from pathlib import Path

import torch


def fails() -> None:
    Path("model.pt").write_text("<!DOCTYPE html><title>Sign in</title>")
    torch.load("model.pt", weights_only=False)


def fixed() -> None:
    torch.save(torch.ones(2), "model.pt")
    torch.load("model.pt")
