import numpy as np
from PIL import Image

IMAGE = Image.new("RGBA", (8, 8))
ADVICE = {"fails": "alpha channel"}


def fails() -> None:
    np.subtract(np.asarray(IMAGE), np.ones(3))


def fixed() -> None:
    np.subtract(np.asarray(IMAGE.convert("RGB")), np.ones(3))
