"""Reads an autograd graph, and the tensors that it has saved for the backward pass."""

from __future__ import annotations

import contextlib
import re
from typing import Any

import torch
from torch import Tensor

from . import guard, tensors

# A node of the graph. Each operation has a class of its own.
Node = Any

_has_used_hooks = False


def attach() -> None:
    if not hasattr(torch._C._autograd.SavedTensor, "unpack_hook"):
        guard.wrap(torch._C._autograd, "_push_saved_tensors_default_hooks", before=_note_hooks)


def nodes_of(loss: Tensor) -> list[Node]:
    """Each node after all those that feed it."""
    ordered = []
    seen = set()
    waiting = [(loss.grad_fn, False)] if loss.grad_fn else []
    while waiting:
        node, is_ready = waiting.pop()
        if is_ready:
            ordered.append(node)
        elif node not in seen:
            seen.add(node)
            waiting.append((node, True))
            waiting += [(feeder, False) for feeder in reversed(feeders(node))]
    return ordered


def feeders(node: Node) -> list[Node]:
    return [feeder for feeder, _ in node.next_functions if feeder is not None]


def parameter(node: Node) -> Tensor | None:
    return node.variable if type(node).__name__ == "AccumulateGrad" else None


def operation(node: Node) -> str:
    """`log_softmax` for a `LogSoftmaxBackward0`."""
    name = type(node).__name__.partition("Backward")[0]
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name).lower()


def saved(node: Node) -> dict[str, Tensor]:
    """By the operation's names for them, such as `self`, `other` and `result`."""
    found = {}
    for attribute in dir(node):
        name = attribute.removeprefix("_raw_saved_")
        if name == attribute or not hasattr(type(node), f"_saved_{name}"):
            continue
        try:
            tensor = None if _is_hooked(getattr(node, attribute)) else getattr(node, f"_saved_{name}")
        except RuntimeError:
            # It was freed or overwritten, of which the backward pass will complain itself.
            continue
        if tensors.is_tensor(tensor) and tensors.is_readable(tensor):
            found[name] = tensor
    return found


def is_opaque(node: Node) -> bool:
    """Whether it hides what happened in its part of the model, by being compiled or checkpointed."""
    if operation(node) in ("compiled_function", "checkpoint_function"):
        return True
    with contextlib.suppress(RuntimeError):
        return any(_is_hooked(getattr(node, name)) for name in dir(node) if name.startswith("_raw_saved_"))
    return False


def _is_hooked(saved_tensor: object) -> bool:
    """To read a checkpointed tensor would run its part of the model once more."""
    parts = saved_tensor if isinstance(saved_tensor, tuple) else (saved_tensor,)
    return _has_used_hooks or any(getattr(part, "unpack_hook", None) for part in parts)


def _note_hooks(*_: object) -> None:
    """Older releases do not say which tensors have hooks, so then none is read."""
    global _has_used_hooks
    _has_used_hooks = True
