from _transformers import QUIET, model, rows
from transformers import Trainer, TrainingArguments

ADVICE = {"fails": "start_time=None"}


class Old(Trainer):
    def log(self, logs):
        super().log(logs)


class New(Trainer):
    def log(self, logs, start_time=None):
        super().log(logs, start_time)


def train(trainer_class):
    arguments = TrainingArguments(
        **{**QUIET, "max_steps": 1, "logging_strategy": "steps", "logging_steps": 1}
    )
    trainer_class(model(), arguments, train_dataset=rows()).train()


def fails():
    train(Old)


def fixed():
    train(New)
