from _transformers import CHAT, TEMPLATE, model, tokenizer


def fails():
    inputs = tokenizer(chat_template=TEMPLATE).apply_chat_template(CHAT, return_tensors="pt")
    model().generate(inputs, max_new_tokens=1)


def fixed():
    inputs = tokenizer(chat_template=TEMPLATE).apply_chat_template(
        CHAT, return_tensors="pt", return_dict=True
    )
    model().generate(**inputs, max_new_tokens=1)
