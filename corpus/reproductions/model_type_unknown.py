from _transformers import saved
from transformers import AutoConfig, LlamaConfig


def fails():
    AutoConfig.from_pretrained(saved(model_type="llava_pythia"))


def fixed():
    class ProjectConfig(LlamaConfig):
        model_type = "llava_pythia"

    AutoConfig.register("llava_pythia", ProjectConfig)
    AutoConfig.from_pretrained(saved(model_type="llava_pythia"))
