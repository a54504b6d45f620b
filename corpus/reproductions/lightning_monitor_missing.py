from _lightning import Net, fit
from lightning.pytorch.callbacks import EarlyStopping


class Logging(Net):
    def training_step(self, batch):
        self.log("error", 0.5)
        return super().training_step(batch)


def fails():
    fit(Net(), callbacks=EarlyStopping("error"))


def fixed():
    fit(Logging(), callbacks=EarlyStopping("error"))
