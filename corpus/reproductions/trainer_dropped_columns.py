from _transformers import tokenizer, trainer
from datasets import Dataset

TEXTS = {"text": ["the cat", "sat down"]}


def tokenize(row):
    ids = tokenizer()(row["text"])["input_ids"]
    return {"input_ids": ids, "labels": ids}


def fails():
    trainer(Dataset.from_dict(TEXTS)).train()


def fixed():
    trainer(Dataset.from_dict(TEXTS).map(tokenize)).train()
