from _transformers import tokenizer


def fails():
    tokenizer(model_max_length=2)("the cat sat down")


def fixed():
    tokenizer(model_max_length=2)("the cat sat down", truncation=True)
