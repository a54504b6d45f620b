from _transformers import QUIET
from trl import GRPOConfig


def fails():
    GRPOConfig(**QUIET, per_device_train_batch_size=2, num_generations=8)


def fixed():
    GRPOConfig(**QUIET, per_device_train_batch_size=2, num_generations=8, gradient_accumulation_steps=4)
