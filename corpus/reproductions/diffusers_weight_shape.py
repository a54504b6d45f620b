from _diffusers import unet
from diffusers import UNet2DConditionModel


def load(**options):
    unet().save_pretrained("unet")
    UNet2DConditionModel.from_pretrained("unet", **options)


def fails():
    load(in_channels=9)


def fixed():
    load()
