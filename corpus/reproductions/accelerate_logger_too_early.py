from accelerate import PartialState
from accelerate.logging import get_logger


def fails():
    get_logger("train").info("starting")


def fixed():
    PartialState()
    get_logger("train").info("starting")
