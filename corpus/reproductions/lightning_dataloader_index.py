from _lightning import Net, loader, trainer


class One(Net):
    def validation_step(self, batch, batch_idx):
        pass


class Several(Net):
    def validation_step(self, batch, batch_idx, dataloader_idx=0):
        pass


def fails():
    trainer().validate(One(), [loader(), loader()])


def fixed():
    trainer().validate(Several(), [loader(), loader()])
