import os
import signal

from datasets import Dataset


def killed(row):
    os.kill(os.getpid(), signal.SIGKILL)


def fails():
    Dataset.from_dict({"text": ["good", "bad"]}).map(killed, num_proc=2)


def fixed():
    Dataset.from_dict({"text": ["good", "bad"]}).map(lambda row: row, writer_batch_size=100)
