"""Finds the live modules and optimizers, and names modules and parameters as the user does."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

# The attributes in which torch.compile, FSDP, activation checkpointing and DDP keep what they wrap.
_WRAPPED = {"_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
_PARALLEL = {"DistributedDataParallel", "DataParallel", "DeepSpeedEngine"}


class Weight(NamedTuple):
    name: str
    tensor: Tensor
    owner: Module


class Census:
    """What is alive now. Taking one walks the whole heap, so it is done only a few times in a run."""

    def __init__(self) -> None:
        # `isinstance` would ask each object for its class, which makes lazy proxies do their work.
        found: list[Any] = [item for item in gc.get_objects() if issubclass(type(item), (Module, Optimizer))]
        self.modules: list[Module] = [item for item in found if "_modules" in vars(item)]
        self.optimizers: list[Optimizer] = [item for item in found if "param_groups" in vars(item)]
        inner = {id(child) for module in self.modules for child in module._modules.values()}
        self.roots = [module for module in self.modules if id(module) not in inner]
        self.roots.sort(key=lambda root: -sum(1 for _ in walk(root)))

    def path_of(self, module: Module) -> str:
        return path_in(self.roots, module)

    def weights(self) -> list[Weight]:
        """Each parameter once. Those outside the largest model have their model's class before their name."""
        weights: dict[int, Weight] = {}
        for root in self.roots:
            model = [] if root is self.roots[0] else [type(root).__name__]
            for path, owner in walk(root):
                for name, tensor in own_parameters(owner):
                    weights.setdefault(id(tensor), Weight(".".join([*model, *path, name]), tensor, owner))
        return list(weights.values())


def walk(root: Module) -> Iterator[tuple[list[str], Module]]:
    """Like `named_modules`, but runs none of the user's code and leaves wrappers out of the path."""
    seen = set()
    waiting: list[tuple[list[str], Module]] = [([], root)]
    while waiting:
        path, module = waiting.pop()
        if id(module) in seen:
            continue
        seen.add(id(module))
        yield path, module
        for name, child in reversed(vars(module).get("_modules", {}).items()):
            if child is not None:
                is_wrapped = name in _WRAPPED or type(module).__name__ in _PARALLEL
                waiting.append((path if is_wrapped else [*path, name], child))


def path_in(roots: Iterable[Module], module: Module) -> str:
    """Such as `encoder.layers.3.proj`. A module that is part of no other goes by its class."""
    for root in roots:
        for path, candidate in walk(root):
            if candidate is module and path:
                return ".".join(path)
    return type(module).__name__


def own_parameters(module: Module) -> list[tuple[str, Tensor]]:
    parameters = vars(module).get("_parameters", {})
    return [(name, tensor) for name, tensor in parameters.items() if tensor is not None]


def parameters_of(optimizer: Optimizer) -> list[Tensor]:
    return [tensor for group in optimizer.param_groups for tensor in group["params"]]
