from _diffusers import unet
from diffusers import UNet2DConditionModel


def load(**options):
    unet().save_pretrained("unet", variant="fp16")
    UNet2DConditionModel.from_pretrained("unet", **options)


def fails():
    load()


def fixed():
    load(variant="fp16")
