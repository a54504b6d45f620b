import importlib
import sys
from pathlib import Path

import torch

ADVICE = {"fails_in_settings": "find `width` in the settings"}

BUILDER = """def head(features):
    return features

def build(config):
    return head(**config["head"])
"""


def scale(x: torch.Tensor, factor: float) -> torch.Tensor:
    return x * factor


def fails() -> None:
    scale(torch.ones(2))


def fixed() -> None:
    scale(torch.ones(2), 0.5)


def installed_builder():
    folder = Path("site-packages").resolve()
    (folder / "builder").mkdir(parents=True)
    (folder / "builder/__init__.py").write_text(BUILDER)
    sys.path.append(str(folder))
    return importlib.import_module("builder")


def fails_in_settings() -> None:
    installed_builder().build({"head": {"width": torch.ones(2)}})


def fixed_in_settings() -> None:
    installed_builder().build({"head": {"features": torch.ones(2)}})
