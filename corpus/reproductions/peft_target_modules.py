from peft import LoraConfig, get_peft_model
from transformers import GPT2Config, GPT2LMHeadModel


def adapt(targets):
    model = GPT2LMHeadModel(
        GPT2Config(vocab_size=8, n_embd=8, n_layer=1, n_head=2, bos_token_id=1, eos_token_id=1)
    )
    get_peft_model(model, LoraConfig(target_modules=targets))
    return model


def fails():
    adapt(["q_proj", "v_proj"])


def fixed():
    adapt("all-linear")
