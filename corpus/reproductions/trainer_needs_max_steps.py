from _transformers import rows, trainer


def fails():
    trainer(rows().to_iterable_dataset()).train()


def fixed():
    trainer(rows().to_iterable_dataset(), max_steps=1).train()
