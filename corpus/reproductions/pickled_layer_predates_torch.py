import torch


def old_layer():
    """As an older PyTorch pickled it."""
    layer = torch.nn.GELU()
    del layer.approximate
    return layer


def fails():
    old_layer()(torch.ones(2))


def fixed():
    layer = old_layer()
    layer.approximate = "none"
    layer(torch.ones(2))
