from pathlib import Path

from datasets import load_dataset


def load(*name):
    Path("web").mkdir()
    Path("web/train.jsonl").write_text('{"text": "the cat"}\n')
    load_dataset("web", *name, data_files="train.jsonl")


def fails():
    load("acme--web")


def fixed():
    load()
