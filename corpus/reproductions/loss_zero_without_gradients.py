import _transformers
from datasets import Dataset

ADVICE = {"fails": "every label is ignored"}


def train(max_length: int) -> None:
    prompt, answer = [2, 3, 4], [5, 1]
    tokens = (prompt + answer)[:max_length]
    labels = ([-100] * len(prompt) + answer)[:max_length]
    data = Dataset.from_dict({"input_ids": [tokens], "labels": [labels]})
    _transformers.trainer(data, max_steps=5, logging_steps=1, save_strategy="no").train()


def fails() -> None:
    train(max_length=3)


def fixed() -> None:
    train(max_length=5)
