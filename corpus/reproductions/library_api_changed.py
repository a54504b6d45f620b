from transformers import TrainingArguments


def fails() -> None:
    TrainingArguments(output_dir="out", evaluation_strategy="epoch")


def fixed() -> None:
    TrainingArguments(output_dir="out", eval_strategy="epoch")
