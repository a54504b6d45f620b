"""Finds a `load_state_dict(strict=False)` that loaded almost nothing."""

from __future__ import annotations

import atexit
import time
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch.nn import Module

from . import guard, models, places, report

# Code may try one spelling of the keys and then another, or load a model shard by shard.
SECONDS_FOR_A_SECOND_TRY = 30
ALMOST_NOTHING = 0.1


class _Miss(NamedTuple):
    place: places.Place | None
    text: str
    time: float


# By the module's id, since a module may define equality.
_pretrained: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()
_misses: dict[int, _Miss] = {}


def attach() -> None:
    guard.wrap(Module, "load_state_dict", after=_after_load)
    guard.wrap(torch.autograd, "backward", before=lambda *_, **__: report_misses())
    atexit.register(guard.guarded(report_misses))


def pretrained_among(modules: list[Module]) -> set[int]:
    """The ids of those whose weights were loaded."""
    found = set(_pretrained)
    # Transformers loads without `load_state_dict`. It marks the model, and the modules that it made.
    for model in modules:
        if vars(model).get("name_or_path"):
            found.update(
                id(module) for _, module in models.walk(model) if "_is_hf_initialized" in vars(module)
            )
    return found


def report_misses(older_than: float = 0) -> None:
    for model, miss in list(_misses.items()):
        if time.monotonic() - miss.time >= older_than:
            _misses.pop(model, None)
            report.warn_once(f"load at {miss.place}", miss.place, miss.text)


def _after_load(result: Any, model: Module, state_dict: Mapping[str, object], *_: Any, **__: Any) -> None:
    missing, unexpected = result.missing_keys, result.unexpected_keys
    loaded = set(state_dict).difference(unexpected)
    was_filled = any(id(module) in _pretrained for _, module in models.walk(model))
    owners = {str(key).rpartition(".")[0] for key in loaded}
    for path, module in Module.named_modules(model):
        if path in owners:
            _pretrained[id(module)] = module

    wanted = len(loaded) + len(missing)
    # An adapter's file fills little of the model, but all of the file is used.
    is_file_unused = len(loaded) <= ALMOST_NOTHING * len(state_dict)
    is_model_unfilled = len(loaded) < ALMOST_NOTHING * wanted
    if not (is_file_unused and is_model_unfilled) or was_filled:
        _misses.pop(id(model), None)
        return
    text = (
        f"load_state_dict(strict=False) loaded {len(loaded)} of the {wanted} keys of {type(model).__name__},"
        f" from a checkpoint with {len(state_dict)}"
    )
    if unexpected:
        alike = [key for key in unexpected if key.endswith(missing[0]) or missing[0].endswith(key)]
        text += f"; the model has '{missing[0]}' and the checkpoint has '{(alike or unexpected)[0]}'"
    _misses[id(model)] = _Miss(places.users_place(), text, time.monotonic())
