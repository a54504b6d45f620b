from _transformers import saved
from transformers import AutoConfig


def fails():
    AutoConfig.from_pretrained("team/never-downloaded", local_files_only=True)


def fixed():
    AutoConfig.from_pretrained(saved(), local_files_only=True)
