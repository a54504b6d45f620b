from _diffusers import unet
from diffusers import DiffusionPipeline, UNet2DConditionModel


def fails():
    unet().save_pretrained("checkpoint")
    DiffusionPipeline.from_pretrained("checkpoint")


def fixed():
    unet().save_pretrained("checkpoint")
    UNet2DConditionModel.from_pretrained("checkpoint")
