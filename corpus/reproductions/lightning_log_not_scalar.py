from _lightning import Net, fit


class PerSample(Net):
    def training_step(self, batch):
        self.log("score", self.layer(batch))


class PerClass(Net):
    def training_step(self, batch):
        self.log_dict({f"score_{i}": value for i, value in enumerate(self.layer(batch))})
        return super().training_step(batch)


def fails():
    fit(PerSample())


def fixed():
    fit(PerClass())
