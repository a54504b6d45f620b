from _transformers import config
from transformers import AutoModel


def fails():
    AutoModel.from_config(config(), attn_implementation="flash_attention_2")


def fixed():
    AutoModel.from_config(config(), attn_implementation="sdpa")
