import torch.distributed as dist
from _ranks import group


def fails() -> None:
    dist.init_process_group("mpi")


def fixed() -> None:
    with group():
        dist.barrier()
