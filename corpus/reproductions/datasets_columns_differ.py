from pathlib import Path

from datasets import concatenate_datasets, load_dataset


def files():
    Path("a.csv").write_text("text,label\ngood,1\n")
    Path("b.csv").write_text("text,source\nbad,web\n")
    return ["a.csv", "b.csv"]


def fails():
    load_dataset("csv", data_files=files())


def fixed():
    parts = [load_dataset("csv", data_files=file, split="train") for file in files()]
    concatenate_datasets([part.select_columns(["text"]) for part in parts])
