"""At an exception: the failing module, and the tensors that went into the failing call."""

from __future__ import annotations

import atexit
import contextlib
import inspect
import re
import sys
import threading
import traceback
from typing import Any

from torch import Tensor
from torch.nn import Module

from . import guard, memory, models, places, report, statement, tensors, traced
from .places import Call

# A loop that logs an exception and carries on must not fill the log.
MOST_CAUGHT_REPORTS = 3
MOST_TENSORS = 6
_ABOUT_INDICES = re.compile(r"out of (?:range|bounds)|Class values must|smaller than num_classes")
_ABOUT_PROBABILITIES = re.compile(r"between 0 and 1")
_ABOUT_MEMORY = re.compile(r"out of memory|can't allocate memory|not enough memory")
# These format the exceptions that they expect and get past.
_COMPILERS = ("torch._dynamo", "torch._inductor", "torch._logging", "torch._subclasses", "torch.fx")

# The id of the last exception that was described, for each line that raised one.
_reported: dict[places.Place, int] = {}
_has_seen_an_exception = False


def attach() -> None:
    guard.wrap(sys, "excepthook", after=lambda _, kind, error, stack: _describe(error))
    guard.wrap(threading, "excepthook", after=lambda _, failure: _describe(failure.exc_value))
    # For a hook that has replaced ours, as rich's does.
    atexit.register(guard.guarded(lambda: _describe(getattr(sys, "last_value", None))))
    # Workers, `mp.spawn`, Hydra and loggers catch the exception, and print it through these.
    for printer in ("print_exception", "format_exception"):
        guard.wrap(traceback, printer, after=_describe_caught)


def has_happened() -> bool:
    return _has_seen_an_exception or hasattr(sys, "last_value")


def _describe_caught(_: object, *arguments: Any, **keywords: Any) -> None:
    errors = [value for value in (*arguments, *keywords.values()) if isinstance(value, Exception)]
    stack = places.stack_of(errors[0]) if errors else []
    if not stack or stack[-1].place in _reported or len(_reported) >= MOST_CAUGHT_REPORTS:
        return
    if not any(call.is_in(*_COMPILERS) for call in places.current_stack()):
        _describe(errors[0])


def _describe(error: BaseException | None) -> None:
    global _has_seen_an_exception
    if not isinstance(error, Exception):
        return
    _has_seen_an_exception = True
    guard.note_gpu_fault(error)
    # An exception that was raised again in other words has the tensors in its cause's frames.
    cause = error.__cause__
    if isinstance(cause, Exception) and any(call.is_in("torch") for call in places.stack_of(cause)):
        error = cause
        guard.note_gpu_fault(error)
    stack = places.stack_of(error)
    if not stack or _reported.get(stack[-1].place) == id(error):
        return
    raised_at = stack[-1].place

    # The frames above the one that caught it may hold the model that the failing module is part of.
    stack = places.stack_from(stack[0].frame)[:-1] + stack
    users_call = places.users_call(stack)
    heading = f"{type(error).__name__} raised" + (f" at {users_call.place}" if users_call else "")
    lines = _describe_stack(error, stack)
    if lines:
        _reported[raised_at] = id(error)
        report.note(heading, *lines)


def _describe_stack(error: Exception, stack: list[Call]) -> list[str]:
    if guard.has_gpu_faulted:
        return ["the GPU has faulted, so no tensor was read"]
    message = str(error)
    if type(error).__name__ == "TorchRuntimeError" and traced.latest_failure:
        path, kind, operands = traced.latest_failure
        return [f"module {path} is {kind}()", *_describe_all("operand", operands, "")]

    lines, shown = _describe_module(stack, message)
    users_call = places.users_call(stack)
    on_users_line = statement.tensors_named_by(users_call) if users_call else []
    lines += _describe_all("tensor", on_users_line, message)
    known = {id(tensor) for _, tensor in shown + on_users_line}
    operands = [named for named in statement.tensors_named_by(stack[-1]) if id(named[1]) not in known]
    lines += _describe_all("operand", operands, message)
    if _ABOUT_MEMORY.search(message):
        lines += memory.describe()
    return lines


def _describe_module(stack: list[Call], message: str) -> tuple[list[str], list[tuple[str, Tensor]]]:
    """The lines about the innermost running module, and the tensors that they show."""
    running = [call.variables() for call in stack if call.function == "_call_impl" and call.is_in("torch")]
    if not running:
        return [], []
    variables = running[-1]
    module = variables["self"]
    selves = [call.variables().get("self") for call in stack]
    path = models.path_in([owner for owner in selves if issubclass(type(owner), Module)], module)
    # Only PyTorch's own layers are trusted to describe themselves.
    settings = module.extra_repr() if type(module).__module__.startswith("torch.nn.") else ""

    # PyTorch 1 calls the positional arguments `input`.
    positional = variables.get("args", variables.get("input", ()))
    inputs = []
    for name, value in [*zip(_argument_names(module), positional), *variables.get("kwargs", {}).items()]:
        inputs += tensors.inside(name, value)
    parameters = models.own_parameters(module)
    lines = [
        f"module {path} is {type(module).__name__}({settings})",
        *_describe_all("input", inputs, message),
        *_describe_all("parameter", parameters, ""),
    ]
    return lines, inputs + parameters


def _argument_names(module: Module) -> list[str]:
    names = []
    with contextlib.suppress(TypeError, ValueError):
        parameters = inspect.signature(module.forward).parameters.values()
        names = [item.name for item in parameters if item.kind == item.POSITIONAL_OR_KEYWORD]
    return names + [f"args[{index}]" for index in range(len(names), MOST_TENSORS)]


def _describe_all(role: str, named: list[tuple[str, Tensor]], message: str) -> list[str]:
    return [
        f"{role} {name} is {tensors.describe(tensor)}{_range(tensor, message)}"
        for name, tensor in named[:MOST_TENSORS]
    ]


def _range(tensor: Tensor, message: str) -> str:
    """The only values that the probe ever prints: the extremes of what the error says is out of range."""
    if not tensors.is_readable(tensor):
        return ""
    is_index = str(tensor.dtype) in ("torch.int64", "torch.int32") and _ABOUT_INDICES.search(message)
    is_probability = tensor.is_floating_point() and _ABOUT_PROBABILITIES.search(message)
    if not (is_index or is_probability):
        return ""
    lowest, highest = tensors.extremes(tensor)
    return f", from {round(lowest, 3)} to {round(highest, 3)}"
