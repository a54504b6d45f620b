from pathlib import Path

from datasets import Dataset, load_dataset


def fails():
    Path("reviews.py").touch()
    load_dataset("reviews.py")


def fixed():
    Dataset.from_dict({"text": ["good"]}).to_parquet("reviews.parquet")
    load_dataset("parquet", data_files="reviews.parquet")
