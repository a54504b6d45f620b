from _transformers import config
from transformers import AutoModelForSequenceClassification, LlamaForSequenceClassification


def load(**options):
    LlamaForSequenceClassification(config(num_labels=2)).save_pretrained("model")
    AutoModelForSequenceClassification.from_pretrained("model", num_labels=5, **options)


def fails():
    load()


def fixed():
    load(ignore_mismatched_sizes=True)
