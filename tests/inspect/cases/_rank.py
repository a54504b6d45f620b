"""What torchrun runs."""

import sys
import time

import _parts
import torch
import torch.distributed as dist
from _parts import Net, sgd, train
from torch.nn.parallel import DistributedDataParallel


def healthy():
    train(DistributedDataParallel(Net()))


def crash():
    train(
        DistributedDataParallel(Net()), batches=[(torch.ones(4, 8 - dist.get_rank()), torch.ones(4).long())]
    )


def silent_mistakes():
    model = _parts.load_with_prefix(Net()).eval()
    model.head.train()
    train(DistributedDataParallel(model), sgd(model.encoder.parameters()))
    train(DistributedDataParallel(Net()), sgd(Net().parameters()))
    train(DistributedDataParallel(Net()), batches=_parts.batches_with_nan())


def hang():
    dist.barrier()
    if dist.get_rank() == 1:
        time.sleep(200)
    dist.barrier()


dist.init_process_group("gloo")
torch.manual_seed(dist.get_rank())
globals()[sys.argv[1]]()
dist.destroy_process_group()
