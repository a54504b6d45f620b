from _transformers import saved, tokenizer
from transformers import AutoTokenizer


def fails():
    AutoTokenizer.from_pretrained(saved())


def fixed():
    tokenizer().save_pretrained("model")
    AutoTokenizer.from_pretrained(saved())
