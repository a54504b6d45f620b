from _transformers import tokenizer

TEXTS = ["the cat", None]


def fails():
    tokenizer()(TEXTS)


def fixed():
    tokenizer()([text for text in TEXTS if isinstance(text, str)])
