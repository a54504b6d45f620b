import torch
from transformers import BertConfig, BertForMaskedLM

CONFIG = BertConfig(
    vocab_size=8, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
)
IDS = torch.tensor([[1, 2]])


def fails() -> None:
    print(BertForMaskedLM(CONFIG)(IDS).last_hidden_state)


def fixed() -> None:
    print(BertForMaskedLM(CONFIG)(IDS, output_hidden_states=True).hidden_states[-1])
