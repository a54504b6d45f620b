"""A tiny Stable Diffusion denoiser."""

from typing import Any

from diffusers import UNet2DConditionModel


def unet(**changes: Any) -> UNet2DConditionModel:
    blocks = {"down_block_types": ("CrossAttnDownBlock2D",), "up_block_types": ("CrossAttnUpBlock2D",)}
    sizes = {
        "block_out_channels": (8,),
        "norm_num_groups": 2,
        "attention_head_dim": 2,
        "cross_attention_dim": 8,
    }
    return UNet2DConditionModel(**{**blocks, **sizes, "layers_per_block": 1, **changes})
