import numpy as np

GREY = np.zeros((4, 4))


def fails() -> None:
    GREY[:, :, 0].mean()


def fixed() -> None:
    GREY[..., None][:, :, 0].mean()
