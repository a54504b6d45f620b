"""The tensors that the training loop holds, by the names that it gives them."""

from __future__ import annotations

from torch import Tensor

from . import places, tensors

MOST_CALLERS = 30


def of_callers() -> list[tuple[str, Tensor]]:
    """Those with no gradient history, as a batch has none. The innermost caller's come first."""
    callers = [call for call in reversed(places.current_stack()) if not call.is_plumbing()]
    found = []
    for call in callers[:MOST_CALLERS]:
        for name, value in call.variables().items():
            if not name.startswith("_"):
                found += tensors.inside(name, value)
    # A variable of its own is likelier to be this step's batch than an item of a list is.
    found.sort(key=lambda named: named[0].count("["))
    return [
        (name, tensor) for name, tensor in found if tensors.is_readable(tensor) and not tensor.requires_grad
    ]
