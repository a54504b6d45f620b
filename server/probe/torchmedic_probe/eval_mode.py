"""Finds training with the whole model in eval mode, from the first step or after a validation."""

from __future__ import annotations

import dataclasses
import weakref

from torch.nn import Module
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd
from torch.optim import Optimizer

from . import models, places, report

STEPS_IN_A_ROW = 3
# Finding an optimizer's modules walks the heap, and some programs make an optimizer for each parameter.
MOST_OPTIMIZERS = 4


@dataclasses.dataclass
class _Model:
    """The modules whose parameters one optimizer trains, and the layers among them that heed the mode."""

    owners: list[weakref.ref[Module]]
    layers: list[weakref.ref[Module]]
    steps_in_eval_mode: int = 0


_models: weakref.WeakKeyDictionary[Optimizer, _Model] = weakref.WeakKeyDictionary()
_optimizers_seen = 0


def check(optimizer: Optimizer, step: int) -> None:
    global _optimizers_seen
    if optimizer not in _models and _optimizers_seen < MOST_OPTIMIZERS:
        _optimizers_seen += 1
        _models[optimizer] = _model_of(optimizer)
    model = _models.get(optimizer)
    if model is None or not model.layers:
        return
    is_training = any(getattr(module(), "training", True) for module in model.owners + model.layers)
    model.steps_in_eval_mode = 0 if is_training else model.steps_in_eval_mode + 1
    if model.steps_in_eval_mode == STEPS_IN_A_ROW:
        kinds = sorted({type(layer()).__name__ for layer in model.layers})
        report.warn_once(
            "eval mode",
            places.users_place(),
            f"the whole model has been training in eval mode since step {step - STEPS_IN_A_ROW + 1}, with"
            f" {len(model.layers)} layers that depend on the mode: {report.listed(kinds)}",
        )


def _model_of(optimizer: Optimizer) -> _Model:
    trained = {id(tensor) for tensor in models.parameters_of(optimizer) if tensor.requires_grad}

    def is_owner(module: Module) -> bool:
        return any(id(tensor) in trained for _, tensor in models.own_parameters(module))

    modules = models.Census().modules
    owners = [module for module in modules if is_owner(module)]
    # The layers of a frozen backbone are rightly in eval mode, so only those beside trained ones count.
    layers = [owner for owner in owners if isinstance(owner, _BatchNorm) and owner.track_running_stats]
    for parent in modules:
        dropouts = [
            child for child in parent._modules.values() if isinstance(child, _DropoutNd) and child.p > 0
        ]
        if dropouts and any(is_owner(module) for _, module in models.walk(parent)):
            layers += dropouts
    return _Model([weakref.ref(owner) for owner in owners], [weakref.ref(layer) for layer in layers])
