from _transformers import model, tokenizer


def generate(**options):
    model().generate(**tokenizer()("the cat", return_tensors="pt", **options), max_new_tokens=1)


def fails():
    generate(return_token_type_ids=True)


def fixed():
    generate(return_token_type_ids=False)
