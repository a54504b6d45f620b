from _transformers import IDS, config
from peft import LoraConfig, get_peft_model
from transformers import LlamaModel


def run(**settings):
    get_peft_model(LlamaModel(config()), LoraConfig(target_modules=["q_proj"], **settings))(input_ids=IDS)


def fails():
    run(task_type="CAUSAL_LM")


def fixed():
    run()
