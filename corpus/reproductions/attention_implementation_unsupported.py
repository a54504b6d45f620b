from transformers import AutoModel, MPNetConfig


def build(attention):
    config = MPNetConfig(
        vocab_size=8, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
    )
    AutoModel.from_config(config, attn_implementation=attention)


def fails():
    build("flash_attention_2")


def fixed():
    build("eager")
