"""Finds the failing module of an error that Dynamo raises while it traces, when no module is really running."""

from __future__ import annotations

import re
from typing import NamedTuple

from torch import Tensor

from . import places, tensors


class TracedCall(NamedTuple):
    path: str
    kind: str
    # Fake tensors, which have shapes but no values.
    operands: list[tuple[str, Tensor]]


latest_failure: TracedCall | None = None


def note_failure(*_: object, **__: object) -> None:
    """Called as Dynamo makes the error, since most releases cut their own frames from its traceback."""
    global latest_failure
    frames = [call.variables() for call in places.current_stack() if "get_fake_value" in call.function]
    if not frames:
        return
    modules = list(getattr(frames[-1].get("node"), "meta", {}).get("nn_module_stack", {}).values())
    if not modules:
        return
    # The path is an expression, such as `L['self']._modules['encoder'].layers[3]`.
    expression, kind = modules[-1]
    names = [name for name in re.findall(r"\w+", expression) if name not in ("getattr", "_modules")][2:]
    operands = tensors.inside("args", frames[-1].get("args"))
    latest_failure = TracedCall(".".join(names) or kind.__name__, kind.__name__, operands)
