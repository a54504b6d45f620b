from _lightning import Net, fit


class Validated(Net):
    def validation_step(self, batch):
        pass

    def val_dataloader(self):
        return [0]


def fails():
    fit(Validated(), val_check_interval=100)


def fixed():
    fit(Validated(), val_check_interval=100, check_val_every_n_epoch=None)
