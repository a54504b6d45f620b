import tempfile

from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM

config = LlamaConfig(
    vocab_size=16, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
)


def saved(folder):
    LlamaForCausalLM(config).save_pretrained(f"{folder}/base")
    base = AutoModelForCausalLM.from_pretrained(f"{folder}/base")
    get_peft_model(base, LoraConfig(target_modules=["q_proj"])).save_pretrained(f"{folder}/adapter")
    return f"{folder}/adapter"


def fails():
    with tempfile.TemporaryDirectory() as folder:
        AutoModelForCausalLM.from_pretrained(saved(folder)).merge_and_unload()


def fixed():
    with tempfile.TemporaryDirectory() as folder:
        PeftModel.from_pretrained(LlamaForCausalLM(config), saved(folder)).merge_and_unload()
