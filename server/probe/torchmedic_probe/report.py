"""Prints the probe's lines. server/src/log/probe.rs and the cards in corpus/cards/inspect read them."""

from __future__ import annotations

import contextlib
import os
import sys

from .places import Place

LONGEST_LINE = 600
NAMES_SHOWN = 4

_said: set[str] = set()


def note(*lines: str) -> None:
    """Facts, which are no finding by themselves."""
    _write([f"torchmedic inspect: {line}" for line in lines])


def warn(place: Place | None, text: str) -> None:
    """A finding, in the form of a Python warning, though no filter can hide it or make it raise."""
    _write([f"{place}: TorchmedicWarning: {text}" if place else f"TorchmedicWarning: {text}"])


def warn_once(kind: str, place: Place | None, text: str) -> None:
    if kind not in _said:
        _said.add(kind)
        warn(place, text)


def listed(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more


def has_process_group() -> bool:
    distributed = sys.modules.get("torch.distributed")
    return bool(distributed and distributed.is_available() and distributed.is_initialized())


def _rank() -> str | None:
    if has_process_group():
        return str(sys.modules["torch.distributed"].get_rank())
    return os.environ.get("RANK") if "LOCAL_RANK" in os.environ else None


def _write(lines: list[str]) -> None:
    """One write to the descriptor: ranks do not cut into each other, and no stuck lock can hold it up."""
    rank = _rank()
    prefix = "" if rank is None else f"[rank{rank}]: "
    text = "".join(f"{prefix}{' '.join(line.splitlines())[:LONGEST_LINE]}\n" for line in lines)
    with contextlib.suppress(OSError):
        # A progress bar may have left its line open.
        os.write(2, f"\n{text}".encode(errors="replace"))
