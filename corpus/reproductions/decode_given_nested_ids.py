import torch
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

tokenizer = PreTrainedTokenizerFast(
    tokenizer_object=Tokenizer(models.WordLevel({"a": 0, "b": 1}, unk_token="a"))
)
logits = torch.rand(2, 3, 2)


def fails():
    tokenizer.batch_decode(logits)


def fixed():
    tokenizer.batch_decode(logits.argmax(-1))
