import os

from _lightning import trainer


def fails():
    os.environ.update(SLURM_NTASKS="8", SLURM_JOB_NAME="train")
    trainer()


def fixed():
    os.environ.update(SLURM_NTASKS="1", SLURM_NTASKS_PER_NODE="1", SLURM_JOB_NAME="train")
    trainer()
