from _transformers import tokenizer
from transformers import ByT5Tokenizer


def fails():
    ByT5Tokenizer()("the cat").word_ids()


def fixed():
    tokenizer()("the cat").word_ids()
