"""In the first steps, reads the range of labels and indices on their way to a GPU's kernel.

After the kernel's assertion nothing can be read any more. The CPU raises a plain exception instead.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import CrossEntropyLoss, Embedding, Module, NLLLoss

from . import calls, models, places, report, steps, tensors

ASYNCHRONOUS_DEVICES = {"cuda", "xpu", "mps"}


def attach() -> None:
    calls.listeners.append(_before_call)


def _before_call(module: Module, arguments: tuple[Tensor, ...]) -> None:
    if steps.current() > steps.FIRST_STEPS:
        return
    # A subclass may shift or mask the indices first.
    if type(module) is Embedding and arguments and _is_worth_reading(arguments[0]):
        _check(module, arguments[0], module.num_embeddings)
    elif type(module) in (CrossEntropyLoss, NLLLoss) and len(arguments) == 2:
        scores, labels = arguments
        if _is_worth_reading(labels) and tensors.is_tensor(scores) and scores.dim() == labels.dim() + 1 > 1:
            _check(module, labels[labels != module.ignore_index], scores.shape[1])


def _is_worth_reading(indices: Tensor) -> bool:
    is_index = tensors.is_tensor(indices) and indices.dtype in (torch.int64, torch.int32)
    return is_index and indices.device.type in ASYNCHRONOUS_DEVICES and tensors.is_readable(indices)


def _check(module: Module, indices: Tensor, count: int) -> None:
    if indices.numel() == 0:
        return
    lowest, highest = tensors.extremes(indices)
    if lowest < 0 or highest >= count:
        name = f"{models.Census().path_of(module)} ({type(module).__name__})"
        text = (
            f"the indices that go into {name} run from {lowest} to {highest}, but it takes 0 to {count - 1}"
        )
        report.warn_once("indices", places.users_place(), text)
