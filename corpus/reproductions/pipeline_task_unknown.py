from _transformers import model, tokenizer
from transformers import pipeline


def fails():
    pipeline("summarization", model(), tokenizer=tokenizer())


def fixed():
    model().generate(**tokenizer()("the cat", return_tensors="pt"), max_new_tokens=1)
