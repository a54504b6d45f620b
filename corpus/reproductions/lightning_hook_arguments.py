from _lightning import Net, fit

ADVICE = {"fails": "dataloader_idx=0"}


class Old(Net):
    def on_train_batch_end(self, outputs, batch, batch_idx, dataloader_idx):
        pass


class New(Net):
    def on_train_batch_end(self, outputs, batch, batch_idx, dataloader_idx=0):
        pass


def fails():
    fit(Old())


def fixed():
    fit(New())
