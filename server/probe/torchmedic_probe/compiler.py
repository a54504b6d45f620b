"""Keeps the probe out of what `torch.compile` traces."""

import sys
from typing import Any

import torch

from . import calls, guard, imports, traced


def attach() -> None:
    imports.after_import("torch._dynamo", guard.guarded(_hide_from_dynamo))


def _hide_from_dynamo() -> None:
    dynamo = sys.modules["torch._dynamo"]
    for code in guard.entry_points():
        dynamo.eval_frame.skip_code(code)
    guard.set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame
    compiler = getattr(torch, "compiler", None)
    guard.is_compiling = getattr(compiler, "is_dynamo_compiling", None) or dynamo.is_compiling
    for entrance in ("optimize", "export"):
        if hasattr(dynamo, entrance):
            guard.wrap(dynamo, entrance, before=_before_compiling)
    for error in ("TorchRuntimeError", "FakeTensorObservedException"):
        if hasattr(dynamo.exc, error):
            guard.wrap(getattr(dynamo.exc, error), "__init__", before=traced.note_failure)


def _before_compiling(*_: Any, **__: Any) -> None:
    """Dynamo would trace the hooks on modules, guard on them and warn of them."""
    calls.detach()
