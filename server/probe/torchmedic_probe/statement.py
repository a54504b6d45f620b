"""Finds the tensors that a line of code names, without evaluating any of it."""

from __future__ import annotations

import inspect
import linecache
import re

from torch import Tensor

from . import tensors
from .places import Call

MOST_LINES = 12
_STEP = re.compile(r"""\.(\w+)|\[["'](\w+)["']\]|\[(\d+)\]""")
_REFERENCE = re.compile(rf"""(?<![\w."'])(?P<name>[^\W\d]\w*)(?P<steps>(?:{_STEP.pattern})*)(?!\w|=[^=])""")
_ASSIGNMENT = re.compile(r"^\s*[\w.]+(?:, *[\w.]+)* *=(?!=)")


def tensors_named_by(call: Call) -> list[tuple[str, Tensor]]:
    variables = {**call.frame.f_globals, **call.variables()}
    found: dict[str, Tensor] = {}
    # What is being assigned to still has the value of an earlier step.
    for reference in _REFERENCE.finditer(_ASSIGNMENT.sub("", _text_at(call))):
        name = reference["name"]
        value = variables.get(name)
        for step in _STEP.finditer(reference["steps"]):
            if tensors.is_tensor(value):
                break
            attribute, key, index = step.groups()
            name += step[0]
            value = (
                _attribute(value, attribute) if attribute else tensors.items_of(value).get(key or int(index))
            )
        found.update(tensors.inside(name, value, depth=1))
    return list(found.items())


def _text_at(call: Call) -> str:
    """The line, and those that its open brackets continue on."""
    text = ""
    for line in range(call.line, call.line + MOST_LINES):
        text += linecache.getline(call.path, line).partition("#")[0]
        if sum(map(text.count, "([{")) <= sum(map(text.count, ")]}")):
            break
    return text


def _attribute(owner: object, name: str) -> object:
    """A module keeps its parameters, buffers and children in dictionaries of their own."""
    for store in ("_parameters", "_buffers", "_modules"):
        members = inspect.getattr_static(owner, store, None)
        if isinstance(members, dict) and name in members:
            return members[name]
    return inspect.getattr_static(owner, name, None)
