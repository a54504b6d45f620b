from _transformers import tokenizer


def fails():
    tokenizer().encode_plus("the cat")


def fixed():
    tokenizer()("the cat")
