import torch
from _lightning import Net, fit


def fit_returning(arrange):
    class Scheduled(Net):
        def configure_optimizers(self):
            optimizer = super().configure_optimizers()
            return arrange(optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 1))

    fit(Scheduled())


def fails():
    fit_returning(lambda optimizer, scheduler: (optimizer, scheduler))


def fixed():
    fit_returning(
        lambda optimizer, scheduler: {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "epoch"},
        }
    )
