"""Tells the user's frames from those of libraries."""

from __future__ import annotations

import inspect
import os
import sys
import traceback
from types import FrameType
from typing import Any, NamedTuple

_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_PROBE = os.path.dirname(__file__)


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Call(NamedTuple):
    """A frame, and the line at which it stood."""

    frame: FrameType
    line: int

    @property
    def path(self) -> str:
        return self.frame.f_code.co_filename

    @property
    def function(self) -> str:
        return self.frame.f_code.co_name

    @property
    def module(self) -> str:
        return str(self.frame.f_globals.get("__name__"))

    @property
    def place(self) -> Place:
        return Place(self.path, self.line)

    def variables(self) -> dict[str, Any]:
        """Before Python 3.13, asking for these leaves a copy in the frame, which would keep tensors alive."""
        own = self.frame.f_locals
        variables = dict(own)
        # The frame, this variable and the argument hold it. A fourth is the program's own `locals()`.
        is_a_copy = type(own) is dict and self.frame.f_code.co_flags & inspect.CO_OPTIMIZED
        if is_a_copy and sys.getrefcount(own) == 3:
            for name in self.frame.f_code.co_varnames + self.frame.f_code.co_cellvars:
                own.pop(name, None)
        return variables

    def is_in(self, *packages: str) -> bool:
        return any(f"{self.module}.".startswith(f"{package}.") for package in packages)

    def is_installed(self) -> bool:
        return "site-packages" in self.path or "dist-packages" in self.path

    def is_plumbing(self) -> bool:
        """Whether it is Python's, PyTorch's or the probe's own, or generated."""
        is_standard = self.path.startswith(_STANDARD_LIBRARY) and not self.is_installed()
        is_generated = self.path.startswith("<") or "torchinductor_" in self.path
        return is_standard or is_generated or self.path.startswith(_PROBE) or self.is_in("torch")


def stack_from(innermost: FrameType) -> list[Call]:
    """Outermost first, as all stacks are here."""
    return [Call(frame, line or 0) for frame, line in traceback.walk_stack(innermost)][::-1]


def current_stack() -> list[Call]:
    # This frame would hold the list that holds it, and so keep the callers' tensors alive.
    return [call for call in stack_from(sys._getframe(1)) if not call.path.startswith(_PROBE)]


def stack_of(error: BaseException) -> list[Call]:
    return [Call(frame, line or 0) for frame, line in traceback.walk_tb(error.__traceback__)]


def caller(stack: list[Call]) -> Call | None:
    """The innermost call that is not plumbing: the user's, or that of a library such as Lightning."""
    return next((call for call in reversed(stack) if not call.is_plumbing()), None)


def users_call(stack: list[Call]) -> Call | None:
    return caller([call for call in stack if not call.is_installed()]) or caller(stack)


def users_place() -> Place | None:
    call = users_call(current_stack())
    return call.place if call else None
