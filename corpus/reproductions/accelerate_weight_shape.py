import torch
from accelerate import load_checkpoint_and_dispatch


def load(outputs):
    torch.save(torch.nn.Linear(2, 4).state_dict(), "weights.bin")
    load_checkpoint_and_dispatch(torch.nn.Linear(2, outputs), "weights.bin", device_map={"": "cpu"})


def fails():
    load(outputs=3)


def fixed():
    load(outputs=4)
