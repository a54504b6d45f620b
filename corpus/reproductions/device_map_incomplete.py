from _transformers import model
from accelerate import dispatch_model


def fails():
    dispatch_model(model(), {"model": "cpu"})


def fixed():
    dispatch_model(model(), {"model": "cpu", "lm_head": "cpu"})
