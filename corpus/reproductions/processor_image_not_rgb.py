import numpy as np
from PIL import Image
from transformers import ViTImageProcessor

GREY = Image.new("L", (8, 8))


def fails():
    ViTImageProcessor()(np.array(GREY))


def fixed():
    ViTImageProcessor()(np.array(GREY.convert("RGB")))
