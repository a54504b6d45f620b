import torch
from _lightning import Net, fit


class Automatic(Net):
    def configure_optimizers(self):
        return [torch.optim.SGD([parameter], lr=0.1) for parameter in self.parameters()]


class Manual(Automatic):
    def __init__(self):
        super().__init__()
        self.automatic_optimization = False

    def training_step(self, batch):
        for optimizer in self.optimizers():
            with self.toggled_optimizer(optimizer):
                optimizer.zero_grad()
                self.manual_backward(self.layer(batch).mean())
                optimizer.step()


def fails():
    fit(Automatic())


def fixed():
    fit(Manual())
