from accelerate import Accelerator


def fails():
    Accelerator()
    Accelerator(mixed_precision="bf16")


def fixed():
    Accelerator(mixed_precision="bf16")
    Accelerator()
