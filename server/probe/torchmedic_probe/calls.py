"""Remembers which module made which nodes of the autograd graph, by the numbers that autograd gives them.

It reads no tensor. The hooks go on when the first optimizer is made, so that inference pays nothing.
"""

from __future__ import annotations

import collections
import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import Module

from . import guard

# Two for each call of a module: room for the forward passes of a large model's step.
MOST_EDGES = 40_000

# The next node's number as each call began and ended, the module, and whether it began.
_edges: collections.deque[tuple[int, weakref.ref[Module], bool]] = collections.deque(maxlen=MOST_EDGES)
_next_number = getattr(torch._C._autograd, "_get_sequence_nr", None)
_hooks: list[Any] = []
_is_detached = False
_thread = 0

# Each gets a module and its positional arguments, before it runs.
listeners: list[Callable[[Module, tuple[object, ...]], None]] = []


def attach() -> None:
    guard.wrap(torch.optim.Optimizer, "__init__", before=_add_hooks)


def detach() -> None:
    global _is_detached
    _is_detached = True
    while _hooks:
        _hooks.pop().remove()


def maker_of(node: Any) -> Module | None:
    """The innermost module that was running when autograd made the node."""
    if not hasattr(node, "_sequence_nr"):
        return None
    running: list[weakref.ref[Module]] = []
    for number, module, began in _edges:
        if number > node._sequence_nr():
            break
        if began:
            running.append(module)
        elif module in running:
            # A call that raised has left no end.
            del running[running.index(module) :]
    return running[-1]() if running else None


def _add_hooks(*_: Any, **__: Any) -> None:
    global _thread
    if _hooks or _is_detached:
        return
    _thread = threading.get_ident()
    registry = torch.nn.modules.module
    _hooks.append(registry.register_module_forward_pre_hook(guard.guarded(_begin)))
    _hooks.append(registry.register_module_forward_hook(guard.guarded(_end)))


def _begin(module: Module, arguments: tuple[object, ...]) -> None:
    for listener in listeners:
        listener(module, arguments)
    _record(module, began=True)


def _end(module: Module, *_: object) -> None:
    _record(module, began=False)


def _record(module: Module, began: bool) -> None:
    # Each thread counts its own nodes.
    if _next_number and torch.is_grad_enabled() and threading.get_ident() == _thread:
        _edges.append((_next_number(), weakref.ref(module), began))
