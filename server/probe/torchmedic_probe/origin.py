"""Finds where a loss that is not finite came from. Nothing is run again: the graph holds the evidence."""

from __future__ import annotations

from collections.abc import Callable

from torch import Tensor

from . import calls, graph, models, tensors, variables
from .graph import Node

# Operations that do not save their result: the operand that they do save, and the values that break them.
_DOMAINS: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    "log": ("self", lambda operand: operand <= 0),
    "log2": ("self", lambda operand: operand <= 0),
    "log10": ("self", lambda operand: operand <= 0),
    "log1p": ("self", lambda operand: operand <= -1),
    "div": ("other", lambda operand: operand == 0),
    "acos": ("self", lambda operand: operand.abs() > 1),
    "asin": ("self", lambda operand: operand.abs() > 1),
    "atanh": ("self", lambda operand: operand.abs() >= 1),
}
_PASSING_ON = {
    "view",
    "unsafe_view",
    "reshape_alias",
    "t",
    "transpose",
    "permute",
    "squeeze",
    "clone",
    "relu",
}


def describe(loss: Tensor) -> str:
    """The rest of the sentence that reports the loss."""
    census = models.Census()
    nodes = graph.nodes_of(loss)
    if not nodes:
        return ""
    names = {id(weight.tensor): weight.name for weight in census.weights()}
    parameters = [tensor for tensor in map(graph.parameter, nodes) if tensor is not None]
    broken = {id(tensor) for tensor in parameters if tensors.is_broken(tensor)}
    if broken:
        last = [name for key, name in names.items() if key in broken][-1:] or ["a tensor in no module"]
        return f"; {len(broken)} of {len(parameters)} parameters were not finite already, the last being {last[0]}"

    node, broken_input = _first_broken(nodes)
    operation = graph.operation(node) + _whereabouts(node, census)
    if _is_outside_its_domain(node, graph.saved(node)):
        return f"; it first shows in the result of {operation}"
    for name, tensor in variables.of_callers():
        if tensor.dim() > 0 and tensors.is_broken(tensor):
            return f"; it came in with the input {name}, {tensors.describe(tensor)}"
    if any(graph.is_opaque(earlier) for earlier in nodes[: nodes.index(node) + 1]):
        return "; it arose in or after compiled or checkpointed code, from finite weights"
    if broken_input is not None:
        return f"; it came in with an input of {operation}, {tensors.describe(broken_input)}"
    return f"; it first shows in the result of {operation}"


def _first_broken(nodes: list[Node]) -> tuple[Node, Tensor | None]:
    """The earliest node that is known to give a broken result, and its input from outside if that is broken."""
    broken: dict[Node, Tensor | None] = {nodes[-1]: None}
    for node in nodes:
        saved = graph.saved(node)
        if _is_outside_its_domain(node, saved):
            broken.setdefault(node, None)
        for name, tensor in saved.items():
            if not tensors.is_broken(tensor):
                continue
            if name.startswith(("result", "output", "running_", "logsumexp")):
                broken.setdefault(node, None)
            elif tensor.grad_fn is None:
                broken[node] = tensor
            else:
                broken.setdefault(tensor.grad_fn, None)
    first = next(node for node in nodes if node in broken)
    # These only pass on what they were given.
    while broken.get(first) is None and graph.operation(first) in _PASSING_ON and graph.feeders(first):
        first = graph.feeders(first)[0]
    return first, broken.get(first)


def _is_outside_its_domain(node: Node, saved: dict[str, Tensor]) -> bool:
    name, breaks = _DOMAINS.get(graph.operation(node), ("", None))
    return breaks is not None and name in saved and bool(breaks(saved[name].detach()).any())


def _whereabouts(node: Node, census: models.Census) -> str:
    module = calls.maker_of(node)
    if module is not None:
        return f" in {census.path_of(module)} ({type(module).__name__})"
    # Outside any module, or where calls were not recorded, the nearest weights before it give a bearing.
    owners = {id(weight.tensor): weight.owner for weight in census.weights()}
    nearest_first = [node]
    seen = {node}
    for candidate in nearest_first:
        owner = owners.get(id(graph.parameter(candidate)))
        if owner is not None:
            return f" after {census.path_of(owner)} ({type(owner).__name__})"
        unseen = [feeder for feeder in graph.feeders(candidate) if feeder not in seen]
        seen.update(unseen)
        nearest_first += unseen
    return ""
