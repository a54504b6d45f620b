import pytorch_lightning
from _lightning import Net, loader, trainer
from lightning import LightningDataModule


def fit(base):
    class Data(base):
        def train_dataloader(self):
            return loader()

    trainer().fit(Net(), Data())


def fails():
    fit(pytorch_lightning.LightningDataModule)


def fixed():
    fit(LightningDataModule)
