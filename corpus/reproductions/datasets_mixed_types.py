from datasets import Dataset

ANSWERS = [4, "four"]


def fails():
    Dataset.from_dict({"answer": ANSWERS})


def fixed():
    Dataset.from_dict({"answer": [str(answer) for answer in ANSWERS]})
