from _transformers import CHAT, TEMPLATE, tokenizer

NO_SYSTEM = (
    "{% if messages[0].role == 'system' %}{{ raise_exception('System role not supported') }}{% endif %}"
)


def fails():
    tokenizer(chat_template=NO_SYSTEM + TEMPLATE).apply_chat_template(
        [{"role": "system", "content": "down"}, *CHAT]
    )


def fixed():
    tokenizer(chat_template=NO_SYSTEM + TEMPLATE).apply_chat_template(
        [{"role": "user", "content": "down the cat"}]
    )
