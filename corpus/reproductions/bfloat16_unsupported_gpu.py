from transformers import TrainingArguments


def fails():
    TrainingArguments("out", bf16=True)


def fixed():
    TrainingArguments("out", bf16=False)
