from _transformers import model
from peft import LoraConfig, PeftModel, get_peft_model


def load_onto(base):
    get_peft_model(model(), LoraConfig()).save_pretrained("adapter")
    PeftModel.from_pretrained(base, "adapter")


def fails():
    load_onto(model().model)


def fixed():
    load_onto(model())
