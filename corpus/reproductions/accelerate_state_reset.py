from _transformers import QUIET, trainer
from transformers import TrainingArguments


def fails():
    first = trainer()
    TrainingArguments(**QUIET)
    first.train()


def fixed():
    TrainingArguments(**QUIET)
    trainer().train()
