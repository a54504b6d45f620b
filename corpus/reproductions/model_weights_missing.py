from _transformers import config, saved
from transformers import AutoModelForCausalLM


def fails():
    config().save_pretrained("model")
    AutoModelForCausalLM.from_pretrained("model")


def fixed():
    AutoModelForCausalLM.from_pretrained(saved())
