from _transformers import saved
from transformers import AutoModelForCausalLM, BitsAndBytesConfig


def fails():
    AutoModelForCausalLM.from_pretrained(saved(), quantization_config=BitsAndBytesConfig(load_in_8bit=True))


def fixed():
    AutoModelForCausalLM.from_pretrained(saved())
