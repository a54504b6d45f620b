import sys
import time
from collections.abc import Callable
from datetime import timedelta

import torch
import torch.distributed as dist
from _ranks import fork, group

ADVICE = {
    "fails": "Probably **rank 1** never reached",
    "fails_in_another_call": "different collectives, and the odd one out is **rank 2**",
    "fails_at_a_monitored_barrier": "Look at **rank 1**",
}
PATIENCE = timedelta(seconds=3)


def on_three_ranks(work: Callable[[int, dist.ProcessGroup], object]) -> None:
    def join_and_work(rank: int) -> None:
        with group(rank, 3):
            impatient = dist.new_group(timeout=PATIENCE)
            try:
                work(rank, impatient)
            except RuntimeError:
                # As under torchrun, each rank prints its own traceback, and its peers get time to do so too.
                sys.excepthook(*sys.exc_info())
                time.sleep(1)

    fork(join_and_work, 3)


def is_late(rank: int) -> bool:
    if rank == 1:
        time.sleep(PATIENCE.seconds + 2)
    return rank == 1


def fails() -> None:
    on_three_ranks(lambda rank, ranks: is_late(rank) or dist.all_reduce(torch.ones(1), group=ranks))


def fixed() -> None:
    on_three_ranks(lambda rank, ranks: dist.all_reduce(torch.ones(1), group=ranks))


def reduce_and_wait(ranks: dist.ProcessGroup, has_a_batch: bool) -> None:
    if has_a_batch:
        dist.all_reduce(torch.ones(1), group=ranks)
    dist.barrier(group=ranks)


def fails_in_another_call() -> None:
    on_three_ranks(lambda rank, ranks: reduce_and_wait(ranks, has_a_batch=rank != 2))


def fixed_in_another_call() -> None:
    on_three_ranks(lambda rank, ranks: reduce_and_wait(ranks, has_a_batch=True))


def fails_at_a_monitored_barrier() -> None:
    on_three_ranks(lambda rank, ranks: is_late(rank) or dist.monitored_barrier(ranks, PATIENCE))


def fixed_at_a_monitored_barrier() -> None:
    on_three_ranks(lambda rank, ranks: dist.monitored_barrier(ranks, PATIENCE))
