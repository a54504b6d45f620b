from _transformers import rows, trainer


def train(keep):
    trainer(rows().to_iterable_dataset().filter(keep), max_steps=1).train()


def fails():
    train(lambda row: len(row["input_ids"]) > 100)


def fixed():
    train(lambda row: len(row["input_ids"]) > 1)
