from torchmetrics import Accuracy


def fails():
    Accuracy()


def fixed():
    Accuracy(task="multiclass", num_classes=10)
