import numpy as np
from _transformers import tokenizer

PREDICTIONS = np.array([[2, 3, -100]])


def fails():
    tokenizer().batch_decode(PREDICTIONS)


def fixed():
    words = tokenizer(pad_token="</s>")
    words.batch_decode(np.where(PREDICTIONS != -100, PREDICTIONS, words.pad_token_id))
