from transformers import AutoConfig, PreTrainedConfig

ADVICE = {"fails": "transformers<4.36"}


class OwnConfig(PreTrainedConfig):
    model_type = "llava"


def fails():
    AutoConfig.register("llava", OwnConfig)


def fixed():
    AutoConfig.register("llava", OwnConfig, exist_ok=True)
