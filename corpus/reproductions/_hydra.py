"""A Hydra application that prints what it is asked for, run as its user would run it."""

import sys
from collections.abc import Callable
from pathlib import Path

import hydra
from omegaconf import DictConfig


def run(config: str, *overrides: str, task: Callable[[DictConfig], object] = print) -> None:
    Path("conf/optimizer").mkdir(parents=True)
    Path("conf/optimizer/adam.yaml").write_text("lr: 0.1")
    Path("conf/config.yaml").write_text(config)
    sys.argv = ["train.py", *overrides]

    def main(settings: DictConfig) -> None:
        task(settings)

    hydra.main(str(Path("conf").resolve()), "config", version_base=None)(main)()
