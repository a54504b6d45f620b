from _hydra import run
from hydra.utils import instantiate


def fails():
    run("{_target_: torch.nn.Relu}", task=instantiate)


def fixed():
    run("{_target_: torch.nn.ReLU}", task=instantiate)
