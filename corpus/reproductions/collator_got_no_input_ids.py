from _transformers import tokenizer
from transformers import DataCollatorWithPadding


def fails():
    DataCollatorWithPadding(tokenizer(pad_token="</s>"))([{"label": 0}])


def fixed():
    DataCollatorWithPadding(tokenizer(pad_token="</s>"))([{"label": 0, **tokenizer()("the cat")}])
