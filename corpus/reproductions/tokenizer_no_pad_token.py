from _transformers import tokenizer


def fails():
    tokenizer()(["the cat", "the cat sat"], padding=True)


def fixed():
    padder = tokenizer()
    padder.pad_token = padder.eos_token
    padder(["the cat", "the cat sat"], padding=True)
