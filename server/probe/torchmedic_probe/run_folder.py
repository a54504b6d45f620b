"""The folder that `torchmedic run` shares with the probes. A node that cannot see it does without."""

import contextlib
import os

_FOLDER = os.environ.get("TORCHMEDIC_PROBE_FOLDER")


def note_start() -> None:
    """Lets `run` tell a healthy run from one that the probe never reached."""
    _append_to("started")


def ring_bell() -> None:
    """Asks the other ranks where they are."""
    _append_to("bell")


def bell_rings() -> int:
    if _FOLDER:
        with contextlib.suppress(OSError):
            return os.stat(os.path.join(_FOLDER, "bell")).st_size
    return 0


def _append_to(name: str) -> None:
    if _FOLDER:
        with contextlib.suppress(OSError), open(os.path.join(_FOLDER, name), "ab") as file:
            file.write(b".")
