from lightning import Trainer

ADVICE = {"fails": "this is Lightning's"}


def fails():
    Trainer(logger=False, tokenizer=None)


def fixed():
    Trainer(logger=False)
