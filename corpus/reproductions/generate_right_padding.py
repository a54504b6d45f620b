from _transformers import model, tokenizer


def generate(side):
    inputs = tokenizer(pad_token="</s>", padding_side=side)(
        ["the", "the cat"], padding=True, return_tensors="pt"
    )
    model().generate(**inputs, max_new_tokens=1, pad_token_id=1)


def fails():
    generate("right")


def fixed():
    generate("left")
