import torch
from transformers import BertConfig, EncoderDecoderConfig, EncoderDecoderModel

IDS = torch.tensor([[1, 5, 6]])


def joined():
    sizes = {
        "vocab_size": 16,
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 8,
    }
    config = EncoderDecoderConfig.from_encoder_decoder_configs(BertConfig(**sizes), BertConfig(**sizes))
    return EncoderDecoderModel(config)


def fails():
    joined().generate(IDS, max_new_tokens=2)


def fixed():
    model = joined()
    for config in (model.config, model.generation_config):
        config.decoder_start_token_id = 1
        config.pad_token_id = 0
    model.generate(IDS, max_new_tokens=2)
    model(input_ids=IDS, labels=IDS)
