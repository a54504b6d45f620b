import io

import numpy as np

FILE = io.BytesIO()
np.save(FILE, np.array([{"pose": 1}]))


def fails() -> None:
    np.load(io.BytesIO(FILE.getvalue()))


def fixed() -> None:
    np.load(io.BytesIO(FILE.getvalue()), allow_pickle=True)
