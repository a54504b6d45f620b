from _transformers import model
from peft import LoraConfig, PeftModel, get_peft_model


def load_onto(base):
    get_peft_model(model(vocab_size=10), LoraConfig()).save_pretrained("adapter", save_embedding_layers=True)
    PeftModel.from_pretrained(base, "adapter")


def fails():
    load_onto(model())


def fixed():
    base = model()
    base.resize_token_embeddings(10, mean_resizing=False)
    load_onto(base)
