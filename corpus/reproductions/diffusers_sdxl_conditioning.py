import torch
from _diffusers import unet


def denoise(**options):
    extra_large = unet(
        addition_embed_type="text_time", addition_time_embed_dim=2, projection_class_embeddings_input_dim=20
    )
    extra_large(torch.zeros(1, 4, 4, 4), 1, torch.zeros(1, 2, 8), **options)


def fails():
    denoise()


def fixed():
    denoise(added_cond_kwargs={"text_embeds": torch.zeros(1, 8), "time_ids": torch.zeros(1, 6)})
