"""Says where a process stands once it has made no progress for a while. It never interrupts it.

A thread samples the main thread. Progress is a step, another stack, or bytes read or written.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import linecache
import os
import sys
import time

import torch

from . import crash, guard, loading, places, report, run_folder, steps
from .places import Call

SECONDS_BETWEEN_SAMPLES = 0.5
# A process that dies of a timeout moves too, but not for long.
SAMPLES_TO_RESUME = 10
_WAITING_FOR_CHILDREN = ("torch.distributed.elastic", "torch.multiprocessing.spawn")
_WAITING_FOR_A_PERSON = ("bdb", "pdb", "code", "matplotlib", "IPython")
_DECORATORS = ("wrapper", "decorate_context", "inner")


class _Watchdog:
    def __init__(self, is_launched_rank: bool) -> None:
        self.patience = float(os.environ.get("TORCHMEDIC_HANG_AFTER", "inf"))
        self.is_launched_rank = is_launched_rank
        self.process = os.getpid()
        self.thread = _thread.get_ident()
        self.native_thread = _thread.get_native_id()
        self.sign: object = None
        # Counted, not timed, so that the time for which a job was suspended is no hang.
        self.seconds_still = 0.0
        self.has_warned = False
        self.progress_to_resume = 0
        self.rings_heard: int | None = None
        self.seconds_since_answer = self.patience

    def run(self) -> None:
        sample = guard.guarded(self.sample)
        while not guard.is_stopped:
            time.sleep(SECONDS_BETWEEN_SAMPLES)
            sample()

    def sample(self) -> None:
        loading.report_misses(older_than=loading.SECONDS_FOR_A_SECOND_TRY)
        stack = self.stack()
        sign = (
            [(call.path, call.line) for call in stack],
            steps.taken,
            steps.backward_passes,
            self.traffic(),
        )
        if sign != self.sign:
            self.count_progress()
            self.sign = sign
            self.seconds_still = 0
            self.has_warned = False
        self.seconds_still += SECONDS_BETWEEN_SAMPLES
        self.seconds_since_answer += SECONDS_BETWEEN_SAMPLES

        call = places.users_call(stack)
        is_asked = self.is_asked() and self.is_rank(stack)
        if call is None or self.has_warned:
            return
        if self.seconds_still > self.patience and (self.is_rank(stack) or self.is_training(stack)):
            self.has_warned = True
            self.progress_to_resume = SAMPLES_TO_RESUME
            report.warn(call.place, f"no progress for {self.patience:g} s{_activity(stack)}")
            run_folder.ring_bell()
        elif (
            is_asked and self.seconds_still < self.patience / 2 and self.seconds_since_answer > self.patience
        ):
            self.seconds_since_answer = 0
            report.note(f"still running at {call.place}{_activity(stack)}")

    def count_progress(self) -> None:
        self.progress_to_resume -= 1
        if self.progress_to_resume == 0:
            report.note("progress resumed")

    def at_exit(self) -> None:
        if self.progress_to_resume > 0 and not crash.has_happened() and self.process == os.getpid():
            report.note("progress resumed")

    def stack(self) -> list[Call]:
        # No variable may hold all the threads' frames, this one among them: the cycle would keep tensors alive.
        innermost = sys._current_frames().get(self.thread)
        return places.stack_from(innermost) if innermost else []

    def traffic(self) -> list[str]:
        """The bytes that the main thread has read and written, where Linux tells."""
        with contextlib.suppress(OSError), open(f"/proc/self/task/{self.native_thread}/io") as counters:
            return counters.readlines()[:2]
        return []

    def is_asked(self) -> bool:
        heard_before = self.rings_heard
        self.rings_heard = (
            run_folder.bell_rings() if self.is_launched_rank or report.has_process_group() else None
        )
        return heard_before is not None and self.rings_heard != heard_before

    def is_rank(self, stack: list[Call]) -> bool:
        is_joining = any(call.function == "init_process_group" for call in stack)
        if is_joining or report.has_process_group():
            return True
        return self.is_launched_rank and not (stack and stack[-1].is_in(*_WAITING_FOR_CHILDREN))

    def is_training(self, stack: list[Call]) -> bool:
        """Launchers, idle workers and servers wait by design."""
        if torch.utils.data.get_worker_info() is not None:
            return False
        if any(call.is_in(*_WAITING_FOR_CHILDREN) and call.function == "join" for call in stack):
            return False
        is_at_a_prompt = "input(" in linecache.getline(stack[-1].path, stack[-1].line)
        if is_at_a_prompt or any(call.is_in(*_WAITING_FOR_A_PERSON) for call in stack):
            return False
        return steps.backward_passes > 0 or any(call.is_in("torch.utils.data") for call in stack)


def attach() -> None:
    # A rank's helpers inherit its variables, so the first process to see them claims them.
    rank = os.environ.get("LOCAL_RANK")
    is_launched_rank = rank is not None and os.environ.get("TORCHMEDIC_PROBE_RANK") != rank
    if rank is not None:
        os.environ["TORCHMEDIC_PROBE_RANK"] = rank
    _start(_Watchdog(is_launched_rank))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=guard.guarded(_after_fork))


def _after_fork() -> None:
    """A child of a process that is at work is its helper. Any other may become a rank."""
    if not report.has_process_group() and steps.backward_passes == 0:
        _start(_Watchdog(is_launched_rank=False))


def _start(watchdog: _Watchdog) -> None:
    atexit.register(guard.guarded(watchdog.at_exit))
    # `threading` would list the thread to the program.
    _thread.start_new_thread(watchdog.run, ())


def _activity(stack: list[Call]) -> str:
    """What PyTorch is doing for the caller, and the caller's line if that is a library's."""
    caller = places.caller(stack)
    if caller is None:
        return ""
    inside = [call for call in stack[stack.index(caller) :] if call.is_in("torch")]
    public = [call.function for call in inside if not call.function.startswith(("_", "<", *_DECORATORS))]
    if any(call.is_in("torch.utils.data") for call in inside):
        public = ["DataLoader"]
    activity = f" in {public[0]}" if public else ""
    if caller != places.users_call(stack):
        activity += f", called from {caller.module}:{caller.line}"
    return activity
