from _lightning import Net, fit


class TooEarly(Net):
    def on_fit_start(self):
        self.log("size", 3.0)


class InTime(Net):
    def on_train_start(self):
        self.log("size", 3.0)


def fails():
    fit(TooEarly())


def fixed():
    fit(InTime())
