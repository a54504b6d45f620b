"""Reads the loss before each backward pass, while its graph can still show where a NaN came from."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from . import graph, guard, origin, places, report, steps, tensors, variables

# PyTorch's default, and the convention of Transformers.
IGNORE_INDEX = -100

_is_done = False
_ignored_batches = 0


def attach() -> None:
    graph.attach()
    guard.wrap(torch.autograd, "backward", before=_before_backward)


def _before_backward(roots: Any = None, *_: Any, **keywords: Any) -> None:
    global _ignored_batches
    loss = keywords.get("tensors", roots)
    if _is_done or not tensors.is_tensor(loss) or not tensors.is_readable(loss) or loss.numel() != 1:
        return
    value = loss.detach().item()
    if value == 0 and _ignored_batches == steps.backward_passes and _is_every_label_ignored(loss):
        # A summed loss of one batch without labels does no harm.
        _ignored_batches += 1
        if _ignored_batches == steps.FIRST_STEPS:
            _report(f"every label is ignored in the first {_ignored_batches} batches")
    elif not math.isfinite(value):
        if _is_every_label_ignored(loss):
            _report(f"every label is ignored in the batch of step {steps.current()}")
        else:
            word = "NaN" if math.isnan(value) else "infinite"
            _report(f"the loss is first {word} at step {steps.current()}{origin.describe(loss)}")


def _report(text: str) -> None:
    global _is_done
    _is_done = True
    report.warn(places.users_place(), text)


def _is_every_label_ignored(loss: Tensor) -> bool:
    nodes = [node for node in graph.nodes_of(loss) if graph.operation(node).startswith("nll_loss")]
    targets = [(graph.saved(node).get("target"), node._saved_ignore_index) for node in nodes]
    if not nodes:
        # A compiled graph does not show its operations, but the loop that called it has the batch.
        labels = [
            tensor for _, tensor in variables.of_callers() if tensor.dtype == torch.int64 and tensor.dim()
        ]
        targets = [(tensor, IGNORE_INDEX) for tensor in labels]
    # Autograd gives a negative index back as an unsigned one.
    return any(
        target is not None and bool((target == (index + 2**63) % 2**64 - 2**63).all())
        for target, index in targets
    )
