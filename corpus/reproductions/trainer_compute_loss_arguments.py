from _transformers import QUIET, model, rows
from transformers import Trainer, TrainingArguments


class Old(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False):
        return model(**inputs).loss


class New(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        return model(**inputs).loss


def fails():
    Old(model(), TrainingArguments(**QUIET, max_steps=1), train_dataset=rows()).train()


def fixed():
    New(model(), TrainingArguments(**QUIET, max_steps=1), train_dataset=rows()).train()
