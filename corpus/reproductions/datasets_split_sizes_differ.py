from pathlib import Path

from datasets import load_dataset

CARD = """---
dataset_info:
  splits:
  - name: train
    num_bytes: 100
    num_examples: 5
---
"""


def load(**settings):
    Path("counted").mkdir()
    Path("counted/README.md").write_text(CARD)
    Path("counted/train.jsonl").write_text('{"text": "the cat"}\n')
    load_dataset("counted", cache_dir="cache", **settings)


def fails():
    load()


def fixed():
    load(verification_mode="no_checks")
