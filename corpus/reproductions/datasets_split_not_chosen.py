from datasets import Dataset, DatasetDict


def splits():
    return DatasetDict(train=Dataset.from_dict({"text": ["good", "bad"]}))


def fails():
    splits().train_test_split(0.5)


def fixed():
    splits()["train"].train_test_split(0.5)
