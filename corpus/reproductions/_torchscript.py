"""TorchScript, for the cards of people on older releases. PyTorch 2.16 still holds it, but not under `torch.jit`."""

from torch.jit._script import script
from torch.jit._serialization import load
from torch.jit._trace import trace

__all__ = ["load", "script", "trace"]
