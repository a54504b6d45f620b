"""Attaches the watchers, once torch has been imported."""

import sys

from . import calls, compiler, crash, hang, indices, loading, loss, run_folder, steps


def install() -> None:
    # A folder of the user's that is called torch is imported under that name too.
    if not hasattr(sys.modules["torch"], "Tensor"):
        return
    run_folder.note_start()
    for watcher in (compiler, crash, calls, steps, loading, loss, indices, hang):
        watcher.attach()
