from accelerate import Accelerator


def fails():
    Accelerator().pad_across_processes(["a cat"])


def fixed():
    Accelerator().gather_for_metrics(["a cat"], use_gather_object=True)
