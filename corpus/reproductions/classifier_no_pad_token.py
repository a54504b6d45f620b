from _transformers import IDS, config
from transformers import LlamaForSequenceClassification


def fails():
    LlamaForSequenceClassification(config())(IDS)


def fixed():
    model = LlamaForSequenceClassification(config())
    model.config.pad_token_id = 1
    model(IDS)
