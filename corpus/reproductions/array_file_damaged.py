import io

import numpy as np

FILE = io.BytesIO()
np.save(FILE, np.zeros((50, 50)))


def fails() -> None:
    np.load(io.BytesIO(b"a pointer to the file"))


def fixed() -> None:
    np.load(io.BytesIO(FILE.getvalue()))
