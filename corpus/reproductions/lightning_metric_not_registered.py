from _lightning import Net, fit
from torchmetrics import MeanMetric, MetricCollection


class Measured(Net):
    def __init__(self, container):
        super().__init__()
        self.metrics = container({"mean": MeanMetric()})

    def training_step(self, batch):
        self.metrics["mean"](batch)
        self.log_dict(self.metrics)
        return super().training_step(batch)


def fails():
    fit(Measured(dict))


def fixed():
    fit(Measured(MetricCollection))
