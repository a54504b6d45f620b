from _transformers import QUIET, model, tokenizer
from datasets import Dataset
from transformers import TrainingArguments
from trl import DPOConfig, DPOTrainer


def build(arguments):
    pairs = Dataset.from_list([{"prompt": "the cat ", "chosen": "sat", "rejected": "down"}])
    DPOTrainer(model(), model(), args=arguments, train_dataset=pairs, processing_class=tokenizer())


def fails():
    build(TrainingArguments(**QUIET))


def fixed():
    build(DPOConfig(**QUIET, bf16=False))
