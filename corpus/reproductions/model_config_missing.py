from _transformers import model
from transformers import AutoModelForCausalLM


def fails():
    model().save_pretrained("out/checkpoint-5")
    AutoModelForCausalLM.from_pretrained("out")


def fixed():
    model().save_pretrained("out/checkpoint-5")
    AutoModelForCausalLM.from_pretrained("out/checkpoint-5")
