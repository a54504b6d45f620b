"""Finds parameters that get gradients, are in no optimizer, and do not change."""

from __future__ import annotations

import torch

from . import loading, models, places, report, tensors
from .models import Weight

# The checksum of each suspect after the first step. A weak reference would make `swap_tensors` refuse it.
_checksums: dict[int, float] = {}


def find_suspects() -> None:
    _checksums.update({id(weight.tensor): _checksum(weight) for weight in _suspects()})


def report_unchanged(optimizer_made_at: places.Place | None) -> None:
    """Code may update a parameter by hand, which the second look shows."""
    if not _checksums:
        return
    names = [weight.name for weight in _suspects() if _checksums.get(id(weight.tensor)) == _checksum(weight)]
    if names:
        report.warn(
            optimizer_made_at or places.users_place(),
            f"{len(names)} trainable parameters get gradients but are in no optimizer: {report.listed(names)}",
        )


def _suspects() -> list[Weight]:
    census = models.Census()
    weights = census.weights()
    held = {id(tensor) for optimizer in census.optimizers for tensor in models.parameters_of(optimizer)}
    # What is optimized is then an image or a prompt, or master copies of the weights, as under DeepSpeed.
    if held.isdisjoint(id(weight.tensor) for weight in weights):
        return []
    # A teacher, a perceptual loss or a backbone is often left out on purpose, in eval mode or pretrained.
    pretrained = loading.pretrained_among(census.modules)
    suspects = []
    for weight in weights:
        is_meant_to_learn = weight.owner.training and id(weight.owner) not in pretrained
        if is_meant_to_learn and id(weight.tensor) not in held and _has_gradient(weight):
            suspects.append(weight)
    return suspects


def _has_gradient(weight: Weight) -> bool:
    return weight.tensor.is_leaf and weight.tensor.grad is not None and tensors.is_readable(weight.tensor)


def _checksum(weight: Weight) -> float:
    return float(weight.tensor.detach().abs().sum(dtype=torch.float32))
