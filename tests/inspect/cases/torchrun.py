"""Each launch starts two new Pythons, so the mistakes that do not crash share one."""

import os
import socket
from pathlib import Path

from registry import finds, quiet
from torch.distributed import run

SCRIPT = Path(__file__).with_name("_rank.py")


def launch(program):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    run.main(["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}", str(SCRIPT), program])


@quiet()
def healthy():
    launch("healthy")


@finds("matmul-shape-mismatch", "`encoder.layers.0.proj`", "float32[4, 7]")
def one_rank_crashes():
    launch("crash")


@finds(
    "checkpoint-loaded-nothing",
    also=["parameters-in-no-optimizer", "training-in-eval-mode", "optimizer-gets-no-gradients", "first-nan"],
)
def silent_mistakes():
    launch("silent_mistakes")


@finds("no-progress", "Rank 0", "Rank 1", "barrier", hang_after=5, until=("no progress", 2))
def one_rank_is_stuck():
    launch("hang")
