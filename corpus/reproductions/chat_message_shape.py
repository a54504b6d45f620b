from _transformers import tokenizer

TEXT_ONLY = "{% for message in messages %}{{ message.role + ' ' + message.content }}{% endfor %}"
ADVICE = {"fails": "list of parts"}


def render(content):
    tokenizer(chat_template=TEXT_ONLY).apply_chat_template([{"role": "user", "content": content}])


def fails():
    render([{"type": "text", "text": "the cat"}])


def fixed():
    render("the cat")
