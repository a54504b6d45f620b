"""Every way into the probe leads through here, so that nothing in it can harm the program."""

from __future__ import annotations

import functools
import os
import re
import signal
from collections.abc import Callable
from types import CodeType
from typing import Any

from . import places, report

_GPU_FAULT = re.compile(r"(?:CUDA|HIP|cuDNN) error|device-side assert|CUBLAS_STATUS_|NCCL.*unhandled cuda")

is_stopped = False
has_gpu_faulted = False


def _never() -> bool:
    return False


def _no_compiler(callback: object) -> object:
    return None


# `compiler` replaces these two once Dynamo is loaded.
is_compiling: Callable[[], bool] = _never
set_eval_frame: Callable[[object], object] = _no_compiler


def guarded(action: Callable[..., None]) -> Callable[..., None]:
    """The action as a hook that returns nothing, raises nothing of its own, and is never compiled."""

    def enter_probe(*arguments: Any, **keywords: Any) -> None:
        if is_compiling() or is_stopped:
            return
        compiler = set_eval_frame(None)
        try:
            action(*arguments, **keywords)
        except Exception as error:
            if _is_from_a_signal_handler(error):
                raise
            _stop(error)
        finally:
            set_eval_frame(compiler)

    return enter_probe


def wrap(
    owner: object,
    name: str,
    before: Callable[..., None] | None = None,
    after: Callable[..., None] | None = None,
) -> None:
    """Shows a function's arguments to `before`, and its result and then its arguments to `after`."""
    original = getattr(owner, name)
    look_before = guarded(before) if before else None
    look_after = guarded(after) if after else None

    @functools.wraps(original)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        if look_before is not None:
            look_before(*arguments, **keywords)
        try:
            result = original(*arguments, **keywords)
        except BaseException as error:
            # From Python 3.11 on, this leaves the traceback as it would be without the probe.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        if look_after is not None:
            look_after(result, *arguments, **keywords)
        return result

    setattr(owner, name, watched)


def entry_points() -> list[CodeType]:
    """The code of the two functions above that the program calls."""
    constants = guarded.__code__.co_consts + wrap.__code__.co_consts
    return [constant for constant in constants if isinstance(constant, CodeType)]


def note_gpu_fault(error: BaseException) -> None:
    global has_gpu_faulted
    has_gpu_faulted = has_gpu_faulted or bool(_GPU_FAULT.search(str(error)))


def _is_from_a_signal_handler(error: Exception) -> bool:
    """A handler runs wherever the program stands, and its exception is meant for the program."""
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    codes = [getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers]
    return any(call.frame.f_code in codes for call in places.stack_of(error))


def _stop(error: Exception) -> None:
    global is_stopped
    had_gpu_faulted = has_gpu_faulted
    note_gpu_fault(error)
    # A GPU reports its fault to whoever asks next, and will report it to the program too.
    if has_gpu_faulted and not had_gpu_faulted:
        return
    is_stopped = True
    own = [call for call in places.stack_of(error) if call.is_in("torchmedic_probe")][-1]
    where = f"{type(error).__name__} in {os.path.basename(own.path)}, line {own.line}"
    report.note(f"stopped by a fault of its own ({where}); the program runs on")
