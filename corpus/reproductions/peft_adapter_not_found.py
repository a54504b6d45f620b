from _transformers import model, saved
from peft import LoraConfig, PeftModel, get_peft_model


def fails():
    PeftModel.from_pretrained(model(), saved())


def fixed():
    get_peft_model(model(), LoraConfig()).save_pretrained("adapter")
    PeftModel.from_pretrained(model(), "adapter")
