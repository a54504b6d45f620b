from _transformers import model
from peft import LoraConfig, get_peft_model


def fails():
    base = model()
    get_peft_model(base, LoraConfig())
    get_peft_model(base, LoraConfig(r=4))


def fixed():
    base = get_peft_model(model(), LoraConfig()).unload()
    get_peft_model(base, LoraConfig(r=4))
