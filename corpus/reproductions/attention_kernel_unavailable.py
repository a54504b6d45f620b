import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def attend(backends: list[SDPBackend]) -> None:
    x = torch.randn(2, 5, 8)
    with sdpa_kernel(backends):
        functional.scaled_dot_product_attention(x, x, x)


def fails() -> None:
    attend([SDPBackend.EFFICIENT_ATTENTION])


def fixed() -> None:
    attend([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
