from _transformers import saved
from transformers import AutoImageProcessor, ViTImageProcessor


def fails():
    AutoImageProcessor.from_pretrained(saved())


def fixed():
    ViTImageProcessor().save_pretrained("model")
    AutoImageProcessor.from_pretrained(saved())
