from _transformers import IDS
from transformers import T5Config, T5Model

CONFIG = T5Config(vocab_size=8, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)


def fails():
    T5Model(CONFIG)(IDS)


def fixed():
    T5Model(CONFIG).get_encoder()(IDS)
