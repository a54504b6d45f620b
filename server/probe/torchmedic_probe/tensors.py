"""Describes tensors without their contents."""

from __future__ import annotations

import collections
import itertools
import math
from typing import Any

import torch
from torch import Tensor

from . import guard

MOST_ITEMS = 8
MOST_KEYS = 100
# Reading a value elsewhere, as on a TPU, would make the device compile and run an unfinished graph.
_READABLE_DEVICES = ("cpu", "cuda", "mps", "xpu")


def is_tensor(value: object) -> bool:
    return issubclass(type(value), Tensor)


def is_readable(tensor: Tensor) -> bool:
    """Whether asking for its values is harmless. A subclass may be sharded, quantized or fake."""
    is_plain = type(tensor) in (Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    if guard.has_gpu_faulted or not is_plain or tensor.device.type not in _READABLE_DEVICES:
        return False
    if tensor.is_quantized or tensor.is_complex() or getattr(tensor, "is_nested", False):
        return False
    is_captured = tensor.is_cuda and torch.cuda.is_current_stream_capturing()
    is_fp8 = tensor.is_floating_point() and tensor.element_size() == 1
    return tensor.numel() > 0 and not (is_captured or is_fp8 or torch.jit.is_tracing())


def describe(tensor: Tensor) -> str:
    """Such as `float32[8, 3, 32, 32] on cuda:0`."""
    has_shape = not getattr(tensor, "is_nested", False) and not torch.nn.parameter.is_lazy(tensor)
    shape = ", ".join(str(size) for size in tensor.shape) if has_shape else "?"
    return f"{str(tensor.dtype).removeprefix('torch.')}[{shape}] on {tensor.device}"


def extremes(tensor: Tensor) -> tuple[float, float]:
    values = tensor.detach()
    return values.min().item(), values.max().item()


def is_broken(tensor: Tensor) -> bool:
    """Whether it holds NaN or positive infinity. Masks hold negative infinity on purpose."""
    if not is_readable(tensor) or not tensor.is_floating_point():
        return False
    highest = tensor.detach().max().item()
    return bool(math.isnan(highest) or highest == math.inf)


def inside(name: str, value: object, depth: int = 2) -> list[tuple[str, Tensor]]:
    """The value if it is a tensor, else the first tensors of its lists and dictionaries."""
    if is_tensor(value):
        return [(name, value)]
    if depth == 0:
        return []
    found = []
    for key, item in list(items_of(value).items())[:MOST_ITEMS]:
        found += inside(f"{name}[{key!r}]", item, depth - 1)
    return found


def items_of(value: Any) -> dict[object, object]:
    """The first items of a built-in container, read without running a subclass's code."""
    if issubclass(type(value), collections.UserDict):
        value = vars(value).get("data")
    if issubclass(type(value), list):
        return dict(enumerate(list.__getitem__(value, slice(MOST_ITEMS))))
    if issubclass(type(value), tuple):
        return dict(enumerate(tuple.__getitem__(value, slice(MOST_ITEMS))))
    if issubclass(type(value), dict):
        # A key may be part of a sample, so only those that look like the names of fields count.
        pairs = itertools.islice(dict.items(value), MOST_KEYS)
        return {key: item for key, item in pairs if type(key) is str and key.isidentifier()}
    return {}
