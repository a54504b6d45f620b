from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, T5Config

CONFIG = T5Config(vocab_size=8, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)


def fails():
    AutoModelForCausalLM.from_config(CONFIG)


def fixed():
    AutoModelForSeq2SeqLM.from_config(CONFIG)
