from transformers import HfArgumentParser, TrainingArguments


def fails():
    HfArgumentParser(TrainingArguments).parse_args_into_dataclasses(["--evaluation_strategy", "no"])


def fixed():
    HfArgumentParser(TrainingArguments).parse_args_into_dataclasses(["--eval_strategy", "no"])
