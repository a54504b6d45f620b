from pathlib import Path

from _transformers import saved
from transformers import AutoConfig

CODE = "from transformers import LlamaConfig\nclass OwnConfig(LlamaConfig):\n    model_type = 'own'\n"


def load(**options):
    folder = saved(model_type="own", auto_map={"AutoConfig": "own.OwnConfig"})
    Path(folder, "own.py").write_text(CODE)
    AutoConfig.from_pretrained(folder, **options)


def fails():
    load(trust_remote_code=False)


def fixed():
    load(trust_remote_code=True)
