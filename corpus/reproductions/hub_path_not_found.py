from _transformers import saved
from transformers import AutoConfig


def fails():
    AutoConfig.from_pretrained(f"./models/llama/{saved()}")


def fixed():
    AutoConfig.from_pretrained(f"./{saved()}")
