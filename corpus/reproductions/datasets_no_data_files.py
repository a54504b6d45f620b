from pathlib import Path

from datasets import load_dataset, load_from_disk


def write():
    Path("rows").mkdir()
    Path("rows/train.jsonl").write_text('{"text": "the cat"}\n')


def fails():
    write()
    load_dataset("json", data_files="train.jsonl")


def fixed():
    write()
    load_dataset("json", data_files="rows/train.jsonl")


def fails_from_disk():
    write()
    load_from_disk("rows")


def fixed_from_disk():
    write()
    load_dataset("rows")
