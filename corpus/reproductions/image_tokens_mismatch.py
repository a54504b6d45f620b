import torch
from _transformers import config
from transformers import CLIPVisionConfig, LlavaConfig, LlavaForConditionalGeneration

IMAGE_TOKEN = 7
PROMPT = torch.tensor([[2] + 4 * [IMAGE_TOKEN]])


def run(prompt):
    vision = CLIPVisionConfig(
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=2,
        num_attention_heads=2,
        image_size=4,
        patch_size=2,
    )
    model = LlavaForConditionalGeneration(
        LlavaConfig(vision_config=vision, text_config=config(), image_token_index=IMAGE_TOKEN)
    )
    model(input_ids=prompt, pixel_values=torch.zeros(1, 3, 4, 4))


def fails():
    run(PROMPT[:, :3])


def fixed():
    run(PROMPT)
