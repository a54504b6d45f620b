from _transformers import IDS, model


def fails():
    model().generate(IDS[:1], max_length=3)


def fixed():
    model().generate(IDS[:1], max_new_tokens=3)
