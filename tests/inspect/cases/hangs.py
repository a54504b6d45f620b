import os
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from registry import finds, quiet
from torch.utils.data import DataLoader

from ._parts import Net, train, with_wrong_width

os.environ["GLOO_SOCKET_IFNAME"] = "lo"


def on_ranks(count, work, timeout=200):
    def join_and_work(rank):
        dist.init_process_group(
            "gloo", Path("store").resolve().as_uri(), timedelta(seconds=timeout), count, rank
        )
        work(rank)
        dist.destroy_process_group()

    mp.start_processes(join_and_work, nprocs=count, start_method="fork")


@finds(
    "no-progress",
    "Rank 1",
    "Ranks 0, 2",
    "all_reduce",
    source="sleep",
    hang_after=2,
    until=("no progress", 3),
)
def one_rank_is_stuck():
    def work(rank):
        if rank == 1:
            time.sleep(200)
        dist.all_reduce(torch.ones(1))

    on_ranks(3, work)


@finds("no-progress", "Rank 0", "still running", "barrier", hang_after=3, until=("still running", 1))
def one_rank_never_stops_working():
    def work(rank):
        while rank == 0:
            Net()(torch.ones(8)).sum().backward()
            time.sleep(0.1)
        dist.barrier()

    on_ranks(2, work)


class Stuck(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        time.sleep(200)


@finds("no-progress", "DataLoader", "num_workers=0", source="list(", hang_after=2, until=("no progress", 1))
def a_worker_is_stuck():
    list(DataLoader(Stuck(), num_workers=1))


@quiet(hang_after=1, may_speak=True)
def a_pause_that_ends():
    train(Net())
    time.sleep(3)
    train(Net())


@quiet(hang_after=3)
def slow_ranks_under_an_idle_launcher():
    def work(rank):
        model = torch.nn.parallel.DistributedDataParallel(Net())
        for _ in range(10):
            train(model)
            time.sleep(0.4)

    on_ranks(2, work)


@quiet(hang_after=1)
def a_server_waits():
    with torch.no_grad():
        print("result:", Net()(torch.ones(8)))
    time.sleep(2.5)


@finds("matmul-shape-mismatch", "`encoder.layers.3.proj`")
def a_spawned_rank_crashes():
    on_ranks(2, lambda rank: train(with_wrong_width() if rank else Net()))
