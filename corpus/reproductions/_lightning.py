"""A tiny Lightning module, and a silent trainer for it."""

from typing import Any

import lightning
import torch
from torch.utils.data import DataLoader


class Net(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)

    def training_step(self, batch: torch.Tensor) -> Any:
        return self.layer(batch).mean()

    def configure_optimizers(self) -> Any:
        return torch.optim.SGD(self.parameters(), lr=0.1)


def loader() -> DataLoader:
    return DataLoader(torch.ones(4, 2), batch_size=2)


def trainer(**changes: Any) -> lightning.Trainer:
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(**{"max_epochs": 1, **quiet, **changes})


def fit(model: lightning.LightningModule, **changes: Any) -> lightning.Trainer:
    fitted = trainer(**changes)
    fitted.fit(model, loader())
    return fitted
