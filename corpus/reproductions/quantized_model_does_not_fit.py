from _transformers import model
from accelerate import dispatch_model

PLACES = {"model": "cpu", "lm_head": "disk"}


def fails():
    dispatch_model(model(), PLACES)


def fixed():
    dispatch_model(model(), PLACES, offload_dir="offload")
