from _transformers import model


def configured():
    old_style = model()
    old_style.config.max_length = 8
    return old_style


def fails():
    configured().save_pretrained("model")


def fixed():
    moved = configured()
    moved.generation_config.max_length = moved.config.max_length
    del moved.config.max_length
    moved.save_pretrained("model")
