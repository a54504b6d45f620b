from _lightning import Net, fit


class Old(Net):
    def training_epoch_end(self, outputs):
        pass


class New(Net):
    def on_train_epoch_end(self):
        pass


def fails():
    fit(Old())


def fixed():
    fit(New())
