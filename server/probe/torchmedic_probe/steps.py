"""Follows each optimizer's steps, and checks that the first ones train what they seem to."""

from __future__ import annotations

import dataclasses
import sys
import weakref
from typing import Any

import torch
from torch.optim import Optimizer

from . import eval_mode, guard, left_out, models, places, report

FIRST_STEPS = 3


@dataclasses.dataclass
class _History:
    made_at: places.Place | None = None
    steps: int = 0
    has_had_gradients: bool = False


_histories: weakref.WeakKeyDictionary[Optimizer, _History] = weakref.WeakKeyDictionary()
# The most steps that any optimizer has taken.
taken = 0
backward_passes = 0


def attach() -> None:
    guard.wrap(Optimizer, "__init__", after=_after_init)
    guard.wrap(torch.autograd, "backward", after=_after_backward)
    registry = sys.modules["torch.optim.optimizer"]
    # These came with PyTorch 2.0.
    if hasattr(registry, "register_optimizer_step_pre_hook"):
        registry.register_optimizer_step_pre_hook(guard.guarded(_look_for_gradients))
        registry.register_optimizer_step_post_hook(guard.guarded(_after_step))


def current() -> int:
    """The step under way, from 1. Without an optimizer to count, each backward pass is one."""
    return (taken if _histories else backward_passes) + 1


def _after_init(_: None, optimizer: Optimizer, *__: Any, **___: Any) -> None:
    if hasattr(Optimizer, "register_step_pre_hook"):
        _histories[optimizer] = _History(made_at=places.users_place())


def _after_backward(*_: Any, **__: Any) -> None:
    global backward_passes
    backward_passes += 1


def _look_for_gradients(optimizer: Optimizer, *_: Any) -> None:
    history = _histories.setdefault(optimizer, _History())
    if history.steps < FIRST_STEPS and not history.has_had_gradients:
        history.has_had_gradients = any(tensor.grad is not None for tensor in models.parameters_of(optimizer))


def _after_step(optimizer: Optimizer, *_: Any) -> None:
    global taken
    # A closure, such as Lightning's, computes the gradients within the step.
    _look_for_gradients(optimizer)
    history = _histories[optimizer]
    history.steps += 1
    if history.steps == FIRST_STEPS and not history.has_had_gradients:
        _report_no_gradients(optimizer)
    if not history.has_had_gradients:
        taken = max(taken, history.steps)
        return
    eval_mode.check(optimizer, history.steps)
    if history.steps > taken:
        taken = history.steps
        if taken == 1:
            left_out.find_suspects()
        elif taken == FIRST_STEPS:
            left_out.report_unchanged(history.made_at)


def _report_no_gradients(optimizer: Optimizer) -> None:
    held = models.parameters_of(optimizer)
    is_frozen = not any(tensor.requires_grad for tensor in held)
    is_another_learning = any(history.has_had_gradients for history in _histories.values())
    # A part may be frozen for the first epochs while the rest learns.
    if not held or (is_frozen and is_another_learning):
        return
    weights = models.Census().weights()
    others = [weight.name for weight in weights if weight.tensor.is_leaf and weight.tensor.grad is not None]
    if is_frozen:
        detail = "none of them requires grad"
    elif backward_passes == 0:
        detail = "no backward pass has run"
    elif is_another_learning:
        detail = "another optimizer's parameters did"
    elif others:
        detail = f"parameters outside it did: {report.listed(others)}"
    else:
        detail = "no parameter had a gradient at the step"
    report.warn_once(
        "no gradients",
        places.users_place(),
        f"none of the {len(held)} parameters of the {type(optimizer).__name__} optimizer got a gradient in"
        f" its first {FIRST_STEPS} steps; {detail}",
    )
