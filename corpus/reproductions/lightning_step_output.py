from _lightning import Net, fit


class Pair(Net):
    def training_step(self, batch):
        return super().training_step(batch), batch


class Named(Net):
    def training_step(self, batch):
        return {"loss": super().training_step(batch), "inputs": batch}


def fails():
    fit(Pair())


def fixed():
    fit(Named())
