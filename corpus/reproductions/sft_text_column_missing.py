from _transformers import QUIET, saved, tokenizer
from datasets import Dataset
from trl import SFTConfig, SFTTrainer


def prepare(**options):
    data = Dataset.from_dict({"sentence": ["the cat sat"]})
    SFTTrainer(saved(), SFTConfig(**QUIET, **options), train_dataset=data, processing_class=tokenizer())


def fails():
    prepare()


def fixed():
    prepare(dataset_text_field="sentence")
