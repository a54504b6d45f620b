from _transformers import CHAT, TEMPLATE, tokenizer


def fails():
    tokenizer().apply_chat_template(CHAT)


def fixed():
    base = tokenizer()
    base.chat_template = tokenizer(chat_template=TEMPLATE).chat_template
    base.apply_chat_template(CHAT)
