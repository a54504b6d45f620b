import pytorch_lightning
from _lightning import Net, fit, loader


def fails():
    pytorch_lightning.Trainer(logger=False).fit(Net(), loader())


def fixed():
    fit(Net())
