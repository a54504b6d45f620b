import torch
from transformers import PreTrainedConfig, PreTrainedModel

ADVICE = {"fails": "post_init"}


class Old(PreTrainedModel):
    config_class = PreTrainedConfig

    def __init__(self, config):
        super().__init__(config)
        self.layer = torch.nn.Linear(2, 2)


class New(Old):
    def __init__(self, config):
        super().__init__(config)
        self.post_init()


def load(kind):
    New(PreTrainedConfig()).save_pretrained("model")
    kind.from_pretrained("model")


def fails():
    load(Old)


def fixed():
    load(New)
