"""Python runs this at start-up, because `torchmedic run --inspect` puts its folder on PYTHONPATH.

Any Python on the command's way may read it, so it keeps to what even Python 2 accepts.
"""

import os
import sys

if sys.version_info >= (3, 9):  # noqa: UP036
    from torchmedic_probe import imports

    imports.start_with_torch()

# Step aside for the sitecustomize that Python would have run without this one.
folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
this_module = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", this_module)
