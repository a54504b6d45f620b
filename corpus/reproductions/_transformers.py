"""Tiny transformers models, tokenizers and trainers, built from configs so that nothing is downloaded."""

import json
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, Trainer, TrainingArguments

WORDS = ["<unk>", "</s>", "the", "cat", "sat", "down", "user", "assistant"]
IDS = torch.tensor([[2, 3, 4, 5], [2, 3, 4, 5]])
CHAT = [{"role": "user", "content": "the cat"}, {"role": "assistant", "content": "sat down"}]
TEMPLATE = "{% for message in messages %}{{ message.role }} {{ message.content }} </s> {% endfor %}"
# What every trainer here needs in order to be quick and silent.
QUIET: dict[str, Any] = {"output_dir": "out", "use_cpu": True, "disable_tqdm": True, "report_to": "none"}


def config(**changes: Any) -> LlamaConfig:
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    return LlamaConfig(**{"vocab_size": len(WORDS), "eos_token_id": 1, **sizes, **changes})


def model(**changes: Any) -> LlamaForCausalLM:
    return LlamaForCausalLM(config(**changes))


def tokenizer(**changes: Any) -> PreTrainedTokenizerFast:
    backend = Tokenizer(models.WordLevel({word: id for id, word in enumerate(WORDS)}, unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>", **changes)


def saved(**config_changes: Any) -> str:
    """The folder of a saved model, with these entries written over its config.json."""
    model().save_pretrained("model")
    file = Path("model/config.json")
    file.write_text(json.dumps({**json.loads(file.read_text()), **config_changes}))
    return "model"


def rows() -> Dataset:
    return Dataset.from_dict({"input_ids": IDS.tolist(), "labels": IDS.tolist()})


def trainer(data: Any = None, **arguments: Any) -> Trainer:
    data = rows() if data is None else data
    settings = TrainingArguments(**{**QUIET, "num_train_epochs": 1, **arguments})
    return Trainer(model(), settings, train_dataset=data, eval_dataset=rows())
