"""At out of memory: what the fullest device holds. Reads sizes only, and allocates nothing there."""

from __future__ import annotations

import collections
import contextlib
import os
from collections.abc import Iterable

import torch
from torch import Tensor

from . import models, tensors


def describe() -> list[str]:
    census = models.Census()
    parameters = [weight.tensor for weight in census.weights()]
    buffers = [buffer for module in census.modules for buffer in module._buffers.values()]
    states = [state for optimizer in census.optimizers for state in getattr(optimizer, "state", {}).values()]
    counted: set[tuple[str, int]] = set()
    weights = _bytes_by_device(parameters + buffers, counted)
    gradients = _bytes_by_device((tensor.grad for tensor in parameters if tensor.is_leaf), counted)
    state = _bytes_by_device((item for state in states for item in tensors.items_of(state).values()), counted)

    known = weights + gradients + state
    if not known:
        return []
    device = max(known, key=lambda device: (device != "cpu", known[device]))
    line = (
        f"memory on {device} holds {_size(weights[device])} of weights, {_size(gradients[device])} of"
        f" gradients, {_size(state[device])} of optimizer state"
    )
    in_use = _bytes_in_use(torch.device(device))
    return [line if in_use is None else f"{line} and {_size(max(in_use - known[device], 0))} of the rest"]


def _bytes_by_device(values: Iterable[object], counted: set[tuple[str, int]]) -> collections.Counter[str]:
    sizes: collections.Counter[str] = collections.Counter()
    for value in values:
        # Of a DTensor, this rank holds one shard.
        tensor: Tensor = getattr(value, "_local_tensor", value)
        if not tensors.is_tensor(tensor) or torch.nn.parameter.is_lazy(tensor):
            continue
        if tensor.layout != torch.strided or tensor.is_meta:
            continue
        address = (str(tensor.device), tensor.data_ptr())
        if address not in counted:
            counted.add(address)
            sizes[str(tensor.device)] += tensor.numel() * tensor.element_size()
    return sizes


def _bytes_in_use(device: torch.device) -> int | None:
    if device.type in ("cuda", "xpu"):
        return int(getattr(torch, device.type).memory_allocated(device))
    if device.type == "cpu":
        with contextlib.suppress(OSError), open("/proc/self/statm") as pages:
            return int(pages.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return None


def _size(count: int) -> str:
    for unit, power in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >> power:
            return f"{count / 2**power:.2f} {unit}"
    return f"{count} bytes"
