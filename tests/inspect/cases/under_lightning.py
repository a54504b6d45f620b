import time
import warnings

import lightning
import torch.nn.functional as F
from registry import finds, quiet
from torch.utils.data import DataLoader

from . import _parts
from ._parts import Net, batch, sgd


class Task(lightning.LightningModule):
    def __init__(self, model, trained):
        super().__init__()
        self.model = model
        self.trained = trained

    def training_step(self, sample):
        loss = F.cross_entropy(self.model(sample[0]), sample[1])
        self.log("loss", loss, prog_bar=True)
        print("\nresult:", loss.item())
        return loss

    def validation_step(self, sample):
        self.model(sample[0])

    def configure_optimizers(self):
        return sgd(self.trained)


def fit(model, trained=None, batches=None):
    warnings.simplefilter("ignore")
    loader = DataLoader(batches or [batch() for _ in range(5)], batch_size=None)
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=2, logger=False, enable_checkpointing=False)
    trainer.fit(Task(model, list((trained or model).parameters())), loader, loader)


@quiet()
def healthy():
    fit(Net())


@finds("matmul-shape-mismatch", "`model.encoder.layers.3.proj`")
def wrong_width():
    fit(_parts.with_wrong_width())


@finds("parameters-in-no-optimizer", "model.head.weight")
def head_left_out():
    model = Net()
    fit(model, trained=model.encoder)


@finds("optimizer-gets-no-gradients")
def optimizer_of_another_model():
    fit(Net(), trained=Net())


@finds("training-in-eval-mode")
def eval_mode():
    fit(Net().eval())


@finds("checkpoint-loaded-nothing")
def keys_with_a_prefix():
    fit(_parts.load_with_prefix(Net()))


@finds("every-label-ignored")
def no_labels():
    fit(Net(), batches=_parts.batches_without_labels())


@finds("first-nan", "step 6", "came in with")
def nan_in_the_input():
    fit(Net(), batches=_parts.batches_with_nan())


@finds("no-progress", hang_after=4, until=("no progress", 1))
def stuck():
    model = Net()
    model.register_forward_hook(lambda *_: time.sleep(200 if model.head.weight.grad is not None else 0))
    fit(model)
