from _lightning import Net, fit


class Manual(Net):
    def __init__(self):
        super().__init__()
        self.automatic_optimization = False

    def training_step(self, batch):
        optimizer = self.optimizers()
        self.manual_backward(self.layer(batch).mean())
        self.clip_gradients(optimizer, gradient_clip_val=1.0, gradient_clip_algorithm="norm")
        optimizer.step()


def fails():
    fit(Manual(), gradient_clip_val=1.0)


def fixed():
    fit(Manual())
