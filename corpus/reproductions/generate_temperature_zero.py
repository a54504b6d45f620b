from _transformers import IDS, model


def fails():
    model().generate(IDS[:1], max_new_tokens=1, do_sample=True, temperature=0.0)


def fixed():
    model().generate(IDS[:1], max_new_tokens=1, do_sample=False)
