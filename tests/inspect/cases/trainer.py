import time

import torch
from peft import LoraConfig, get_peft_model
from registry import finds, quiet
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

from ._parts import Logarithm, load_with_prefix, sgd


def gpt():
    config = GPT2Config(
        vocab_size=20, n_positions=8, n_embd=8, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0
    )
    return GPT2LMHeadModel(config)


def fit(model, highest_token=19, label=None, optimizer=None, **settings):
    tokens = torch.randint(highest_token, (24, 6)).index_fill(1, torch.tensor(0), highest_token)
    samples = [
        {"input_ids": row, "labels": row if label is None else torch.full((6,), label)} for row in tokens
    ]
    arguments = TrainingArguments(
        "out",
        max_steps=6,
        per_device_train_batch_size=2,
        logging_steps=1,
        save_strategy="no",
        use_cpu=True,
        report_to=[],
        **settings,
    )
    trainer = Trainer(model, arguments, train_dataset=samples, optimizers=(optimizer, None))
    print("\nresult:", trainer.train().training_loss)


@quiet()
def healthy():
    fit(gpt(), gradient_accumulation_steps=2, warmup_steps=3)


@quiet()
def lora_on_a_loaded_model():
    gpt().save_pretrained("base")
    adapter = LoraConfig(target_modules=["c_attn"], lora_dropout=0.1, fan_in_fan_out=True)
    model = get_peft_model(GPT2LMHeadModel.from_pretrained("base"), adapter)
    model.save_pretrained("adapter")
    model.load_adapter("adapter", "default", is_trainable=True)
    fit(model, activation_checkpointing=True)


@finds("embedding-index-out-of-range", "`transformer.wte`", "to 25")
def token_out_of_range():
    fit(gpt(), highest_token=25)


@finds("every-label-ignored")
def no_labels():
    fit(gpt(), label=-100)


@finds("parameters-in-no-optimizer", "transformer.wte.weight")
def embeddings_left_out():
    model = gpt()
    fit(model, optimizer=sgd(model.transformer.h.parameters()))


@finds("optimizer-gets-no-gradients")
def optimizer_of_another_model():
    fit(gpt(), optimizer=sgd(gpt().parameters()))


@finds("checkpoint-loaded-nothing")
def keys_with_a_prefix():
    fit(load_with_prefix(gpt()))


@finds("first-nan", "`transformer.h.1.mlp.act`")
def nan_in_a_module():
    model = gpt()
    model.transformer.h[1].mlp.act = Logarithm()
    fit(model)


@finds("no-progress", hang_after=4, until=("no progress", 1))
def stuck():
    model = gpt()
    model.register_forward_hook(lambda *_: time.sleep(200 if model.lm_head.weight.grad is not None else 0))
    fit(model, gradient_accumulation_steps=2)
