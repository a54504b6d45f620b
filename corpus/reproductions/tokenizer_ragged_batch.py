from _transformers import tokenizer
from transformers import DataCollatorForSeq2Seq, DataCollatorWithPadding

ROWS = [{"input_ids": [2, 3], "labels": [2, 3]}, {"input_ids": [2, 3, 4], "labels": [2, 3, 4]}]


def fails():
    DataCollatorWithPadding(tokenizer(pad_token="</s>"))(ROWS)


def fixed():
    DataCollatorForSeq2Seq(tokenizer(pad_token="</s>"))(ROWS)
