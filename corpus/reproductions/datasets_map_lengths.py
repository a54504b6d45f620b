from datasets import Dataset


def split(batch):
    return {"word": [word for text in batch["text"] for word in text.split()]}


def fails():
    Dataset.from_dict({"text": ["the cat sat"]}).map(split, batched=True)


def fixed():
    data = Dataset.from_dict({"text": ["the cat sat"]})
    data.map(split, batched=True, remove_columns=data.column_names)
